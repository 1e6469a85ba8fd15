"""The 24 noiseless BBOB functions (Hansen, Finck, Ros and Auger 2009)."""
