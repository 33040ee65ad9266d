ptf ~
# The river, along the eastern edge: layer, row, column, stage and conductance.
BEGIN dimensions
  MAXBOUND 10
END dimensions

BEGIN period 1
  1  1 15 40.0 ~river_bed     ~
  1  2 15 40.0 ~river_bed     ~
  1  3 15 40.0 ~river_bed     ~
  1  4 15 40.0 ~river_bed     ~
  1  5 15 40.0 ~river_bed     ~
  1  6 15 40.0 ~river_bed     ~
  1  7 15 40.0 ~river_bed     ~
  1  8 15 40.0 ~river_bed     ~
  1  9 15 40.0 ~river_bed     ~
  1 10 15 40.0 ~river_bed     ~
END period
