"""Networks, the model folder and the weights packet."""
