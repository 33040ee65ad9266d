ptf ~
# In m/day.
BEGIN options
  READASARRAYS
END options

BEGIN period 1
  recharge
    CONSTANT ~recharge      ~
END period
