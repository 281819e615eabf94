redlin_test(search redlin_judge)
