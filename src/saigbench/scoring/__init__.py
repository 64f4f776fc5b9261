"""What combines truth with attributions: scores, controls, audits, protocols and conclusions."""
