gradwatch_python_test(cli FILES test_run.py test_query.py test_explain.py test_join.py test_signals.py test_gate.py)
gradwatch_python_test(cli_pages FILES test_report.py test_rules.py test_pytorch_runs.py LABELS heavy)

add_executable(print_tables print_tables.c)
target_link_libraries(print_tables PRIVATE gradwatch_rules)
