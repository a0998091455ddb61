gradwatch_python_test(compat FILES test_releases.py)
