"""The toy project's settings, and what a store holds of its runs."""

from leaflab.projects.template import default_params

NAME = "番茄 toy"
CHAMPION = f"models:/{NAME}@champion"
CHOICES = {"model": "toy", "recipe": default_params()["recipe"], "split": {"ratio": "9:1"}}
PARAMS = {**CHOICES, "gates": {"val": {"disease": {"accuracy": 0.6}}}}
STRICT = {**CHOICES, "gates": {"val": {"disease": {"accuracy": 0.9}}}}


def runs(client):
    return client.search_runs([client.get_experiment_by_name(NAME).experiment_id])


def versions(client):
    return sorted(int(version.version) for version in client.search_model_versions())


def champion(client):
    return int(client.get_model_version_by_alias(NAME, "champion").version)
