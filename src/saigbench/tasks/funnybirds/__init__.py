"""The FunnyBirds data set (Hesse, Schaub-Meyer and Roth, 2023), read from its published folder."""
