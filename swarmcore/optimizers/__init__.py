"""The bundled optimizers: one algorithm or family of operators a file."""
