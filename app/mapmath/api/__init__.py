"""The Estimator, the Model and the Matrix as Python users see them."""
