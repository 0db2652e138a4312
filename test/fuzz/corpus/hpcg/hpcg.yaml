Final Summary:
  HPCG result is VALID with a GFLOP/s rating of: 4.71362
  Time: 61.5
