"""The experiments of Chen, Ding and Buntine, one for each table and figure."""
