"""The published classifier (Bosch, Zisserman and Muñoz, 2007)."""
