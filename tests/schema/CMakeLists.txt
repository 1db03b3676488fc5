lockstep_test(schema lockstep_schema)
