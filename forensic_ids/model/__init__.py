"""The model that learns from a reference: its training, scope check, verdicts and SHAP values."""
