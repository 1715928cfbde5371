"""SHAP values, and their wording."""
