"""The steps of training that several tasks share."""
