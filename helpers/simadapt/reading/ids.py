from simadapt.reading.items import IdFinder as IdFinder
