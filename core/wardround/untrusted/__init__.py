"""Text from users and models that must stay harmless: JSON coming in, spreadsheets going out."""
