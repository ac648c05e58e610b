"""NumPyro distributions that the programs use, and the special functions behind them."""
