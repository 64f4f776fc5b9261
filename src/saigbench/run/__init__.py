"""Runs: plan the steps, execute them, and store what they give."""
