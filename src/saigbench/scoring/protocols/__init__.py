"""FunnyBirds' evaluation protocols (Hesse, Schaub-Meyer and Roth, 2023)."""
