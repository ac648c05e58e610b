"""Counter-based random numbers, random variates and slice sampling."""
