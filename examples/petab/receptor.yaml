format_version: 2.0.0
model_files:
  receptor: { language: sbml, location: model.xml }
parameter_files: [parameters.tsv]
condition_files: [conditions.tsv]
experiment_files: [experiments.tsv]
observable_files: [observables.tsv]
measurement_files: [measurements.tsv]
