"""Okabe and Ito's (2008) colours, which stay apart with each common colour blindness."""

BLUE = "#0072B2"
ORANGE = "#E69F00"
RED = "#D55E00"
GREY = "#8C8C8C"
