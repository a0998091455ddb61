gradwatch_python_test(python_op_table LABELS heavy FILES test_op_table.py)
gradwatch_python_test(python_models LABELS heavy FILES test_layers.py test_programs.py)
gradwatch_python_test(python_cases LABELS heavy FILES test_cases.py)
gradwatch_python_test(python_conformance LABELS heavy FILES test_conformance.py)
