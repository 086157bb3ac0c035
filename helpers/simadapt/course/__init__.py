"""What the notebooks share, and what runs and publishes them."""

from simadapt.course.parameters import (
    CYCLE_FILTER,
    N_JOBS,
    SEED,
    STUDY,
    TEXT,
    check_parameters,
    list_of,
    name_or_file,
    name_or_folder,
    number,
    one_of,
    whole_number,
)
from simadapt.files import course_folder
