"""The signed report: its model, figures and pages."""
