# Write the Stan program and data that brms would sample: Rscript brms.R RATINGS FOLDER
arguments <- commandArgs(trailingOnly = TRUE)
ratings <- read.csv(arguments[1])
model <- brms::bf(
  stage ~ 1 + (1 | patient) + (1 | item) + (1 | rater) + (1 | item:rater),
  family = brms::cumulative("probit")
)
writeLines(brms::stancode(model, ratings), file.path(arguments[2], "brms.stan"))
jsonlite::write_json(
  unclass(brms::standata(model, ratings)), file.path(arguments[2], "brms.json"),
  auto_unbox = TRUE, digits = NA
)
