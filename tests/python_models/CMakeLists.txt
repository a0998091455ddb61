gradwatch_python_test(python_op_table LABELS heavy FILES test_op_table.py)
