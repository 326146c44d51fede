from gazestate_models.parallel import run_each as run_each
