"""The DAC System Design Contest's files: drone data (2018 to 2022) and road data (2023 and 2024)."""
