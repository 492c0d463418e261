"""The Bradley-Terry model: fitting, standard errors and rank estimates."""
