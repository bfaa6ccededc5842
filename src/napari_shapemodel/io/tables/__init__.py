"""The cells, columns and covariates of tables."""
