"""The studies that come with the course: public ones, a file each, and simulated ones."""
