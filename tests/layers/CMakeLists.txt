gradwatch_python_test(layers FILES test_includes.py)
