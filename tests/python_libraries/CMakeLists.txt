gradwatch_python_test(python_library_values FILES test_values.py test_options.py)
gradwatch_python_test(python_library_jobs LABELS heavy FILES test_jobs.py)
