"""How a formula behaves towards infinity or a singular point, worked out from its form."""
