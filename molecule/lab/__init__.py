"""Throwaway hosts for the demo and the molecule scenarios."""
