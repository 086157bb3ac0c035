from simadapt.learners.base import check_rows as check_rows
