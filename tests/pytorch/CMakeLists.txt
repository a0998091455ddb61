# An uninstrumented Python cannot load a sanitized library, so these are `heavy`.
gradwatch_python_test(pytorch_cases LABELS heavy FILES test_cases.py test_faults.py test_scenarios.py)
gradwatch_python_test(pytorch_protect LABELS heavy FILES test_protect.py test_silent_faults.py)
gradwatch_python_test(pytorch_healthy LABELS heavy FILES test_healthy.py test_write_log.py)
gradwatch_python_test(pytorch_jobs LABELS heavy FILES test_launchers.py test_recording.py test_session.py device)
gradwatch_python_test(pytorch_api LABELS heavy FILES api)
gradwatch_python_test(pytorch_ranks LABELS heavy FILES ranks)
gradwatch_python_test(pytorch_manual LABELS heavy FILES test_manual.py)
gradwatch_python_test(pytorch_wheel LABELS heavy FILES test_wheel.py)

