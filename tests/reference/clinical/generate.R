# Writes the two tables and expected.json. Run it in this folder: Rscript generate.R
library(survival)
library(glmnet)

set.seed(20)
n <- 300
trial <- data.frame(
  x1 = rnorm(n), x2 = rnorm(n, 50, 10), x3 = rbinom(n, 1, 0.4),
  grade = sample(c("a", "b", "c"), n, TRUE), site = sample(c("north", "south", "west"), n, TRUE),
  ward = sample(1:2, n, TRUE), w = runif(n, 0.5, 2), shift = rnorm(n, 0, 0.3)
)
risk <- with(trial, 0.7 * x1 - 0.03 * (x2 - 50) + 0.5 * x3 + 0.4 * (grade == "c"))
trial$start <- ifelse(runif(n) < 0.3, 0, round(pmax(trial$x2 - 30, 0) / 2))
stay <- ceiling(rweibull(n, 1 + trial$x3, 12 * exp(-risk + (trial$site == "west"))))
censored <- ceiling(runif(n, 0, 40))
trial$stop <- trial$start + pmin(stay, censored)
trial$event <- as.integer(stay <= censored)
trial$stage <- as.integer(cut(risk + rlogis(n), c(-Inf, -1, 0.3, 1, 2.5, Inf)))
trial$trials <- sample(1:12, n, TRUE)
trial$hits <- rbinom(n, trial$trials, plogis(risk - 0.5))
trial$ill <- rbinom(n, 1, plogis(risk))
write.csv(format(trial, digits = 4, trim = TRUE), "trial.csv", row.names = FALSE, quote = FALSE)
trial <- read.csv("trial.csv")
train <- trial[1:200, ]
new <- trial[201:300, ]

right <- "x1 + x2 + x3 + grade"
tight <- coxph.control(eps = 1e-11, iter.max = 100)
times <- c(3, 10, 18)
hazards <- function(left, more, ties = "efron") {
  formula <- paste(left, "~", right, more)
  fit <- coxph(as.formula(formula), train, ties = ties, control = tight, robust = FALSE)
  curve <- function(i) summary(survfit(fit, new[i, ]), times, extend = TRUE)$surv
  new$lp <- predict(fit, new, reference = "zero")
  again <- coxph(as.formula(paste(left, "~ lp", more)), new, control = tight)
  ranked <- concordance(as.formula(paste(left, "~ lp", more)), new, reverse = TRUE)
  list(
    formula = formula, ties = ties, coef = unname(coef(fit)), loglik = fit$loglik,
    se = unname(sqrt(diag(vcov(fit)))),
    robust = unname(sqrt(colSums(resid(fit, "dfbeta")^2))),
    martingale = unname(resid(fit)), survival = t(sapply(1:8, curve)),
    concordance = concordance(fit)$concordance, zph = unname(cox.zph(fit)$table),
    held_out = ranked$concordance, held_out_se = sqrt(ranked$var), slope = unname(coef(again)),
    expected = mean(predict(fit, new, type = "expected"))
  )
}
cox <- list(
  plain = hazards("Surv(stop, event)", ""),
  strata = hazards("Surv(stop, event)", "+ strata(site)"),
  crossed = hazards("Surv(stop, event)", "+ strata(site) + strata(ward)"),
  late = hazards("Surv(start, stop, event)", ""),
  both = hazards("Surv(start, stop, event)", "+ strata(site)"),
  breslow = hazards("Surv(start, stop, event)", "+ strata(site)", "breslow")
)
weighted <- coxph(
  as.formula(paste("Surv(start, stop, event) ~", right, "+ strata(site) + offset(shift)")),
  train, weights = w, control = tight
)

levels <- function(more, weights) {
  train$level <- ordered(train$stage)
  formula <- as.formula(paste("level ~", right, more), environment())
  fit <- ordinal::clm(formula, data = train, weights = weights, gradTol = 1e-11)
  list(
    coef = unname(fit$beta), thresholds = unname(fit$alpha), loglik = fit$logLik,
    se = unname(sqrt(diag(vcov(fit)))[-(1:4)]),
    chances = unname(predict(fit, new[1:8, ])$fit)
  )
}
trials <- glm(
  as.formula(paste("cbind(hits, trials - hits) ~", right)), binomial, train,
  control = list(epsilon = 1e-13)
)
ill <- glm(as.formula(paste("ill ~", right)), binomial, train, control = list(epsilon = 1e-13))
area <- pROC::roc(new$ill, predict(ill, new), quiet = TRUE)

# The lasso, on distinct times, since glmnet has only Breslow's rule.
wide <- data.frame(round(matrix(rnorm(120 * 30), 120), 3))
wide$site <- sample(1:4, 120, TRUE)
wide$start <- round(runif(120), 4)
wide$stop <- wide$start + round(rexp(120, exp(wide$X1 - wide$X2 + wide$site / 2 - 1)), 6) + 1e-6
wide$event <- rbinom(120, 1, 0.75)
write.csv(wide, "wide.csv", row.names = FALSE)
lambdas <- c(0.2, 0.1, 0.05, 0.02)
glmnet.control(epsnr = 1e-14, mxitnr = 2000)
lasso <- function(y) {
  fit <- glmnet(as.matrix(wide[1:30]), y, "cox", lambda = lambdas, thresh = 1e-16, maxit = 1e7)
  unname(t(as.matrix(fit$beta)))
}

jsonlite::write_json(
  list(
    times = times, cox = cox, weighted = unname(coef(weighted)),
    ordinal = levels("", rep(1, 200)), ordinal_weighted = levels("+ offset(shift)", train$w),
    trials = list(
      coef = unname(coef(trials)), deviance = deviance(trials),
      chances = unname(predict(trials, new[1:8, ], "response"))
    ),
    auc = as.numeric(area$auc), auc_se = sqrt(pROC::var(area)),
    lambdas = lambdas,
    lasso = with(wide, list(
      strata = lasso(stratifySurv(Surv(stop, event), site)),
      late = lasso(Surv(start, stop, event)),
      both = lasso(stratifySurv(Surv(start, stop, event), site))
    ))
  ),
  "expected.json", digits = 11, auto_unbox = TRUE
)
