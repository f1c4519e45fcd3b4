"""Why a model errs: learning curves, the parts of the error, and a forecast. All are estimates."""
