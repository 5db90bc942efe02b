gt_test_program(mock_register SHARED SOURCES mock_register.c)
gt_test_program(mock_sdk SHARED SOURCES mock_sdk.c)
