gradwatch_c_test(judge SOURCES test_judge.c LIBRARIES gradwatch_judge)
