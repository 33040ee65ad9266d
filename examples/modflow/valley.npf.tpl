ptf ~
# Conductivities in m/day: horizontal, then vertical.
BEGIN griddata
  icelltype
    CONSTANT 0
  k LAYERED
    CONSTANT ~k_sand        ~
    CONSTANT ~k_clay        ~
    CONSTANT ~k_gravel      ~
  k33 LAYERED
    CONSTANT ~kv_sand       ~
    CONSTANT ~k_clay        ~
    CONSTANT ~kv_gravel     ~
END griddata
