"""Classifiers, their evaluation, the scope check, behaviour and anomalies."""
