"""A plain sparse variational GP after PCA. Its inducing points, labelled by its predictions, are the set."""

import gpytorch
import torch
from gpytorch import variational
from projection import decoded, median_distance, project
from with_sklearn import class_centres

BATCH_ROWS, LEARNING_RATE = 1024, 0.1


class Svgp(gpytorch.models.ApproximateGP):
    """A function for each class. They share an RBF kernel and the inducing points."""

    def __init__(self, start, classes, width):
        belief = variational.CholeskyVariationalDistribution(len(start), batch_shape=torch.Size([classes]))
        strategy = variational.VariationalStrategy(self, start, belief, learn_inducing_locations=True)
        super().__init__(variational.IndependentMultitaskVariationalStrategy(strategy, classes))
        self.mean = gpytorch.means.ZeroMean()
        self.kernel = gpytorch.kernels.ScaleKernel(gpytorch.kernels.RBFKernel())
        self.kernel.base_kernel.lengthscale = width

    def forward(self, x):
        return gpytorch.distributions.MultivariateNormal(self.mean(x), self.kernel(x))


def warm_up(_):
    torch.optim.Adam([torch.zeros(1)])  # the first optimiser imports much of torch


def svgp(x, y, ipc, p, epochs):
    torch.manual_seed(0)
    pca, latents = project(x, p)
    start, _ = class_centres(latents, y, ipc)
    rows, targets, classes = torch.from_numpy(latents), torch.from_numpy(y).long(), int(y.max()) + 1
    model = Svgp(torch.from_numpy(start), classes, median_distance(latents))
    likelihood = gpytorch.likelihoods.SoftmaxLikelihood(num_classes=classes, mixing_weights=False)
    elbo = gpytorch.mlls.VariationalELBO(likelihood, model, len(rows))
    batches = [batch for _ in range(epochs) for batch in torch.randperm(len(rows)).split(BATCH_ROWS)]
    optimiser = torch.optim.Adam(model.parameters(), LEARNING_RATE)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, len(batches))
    for batch in batches:
        optimiser.zero_grad()
        (-elbo(model(rows[batch]), targets[batch])).backward()
        optimiser.step()
        schedule.step()
    model.eval()

    @torch.no_grad()
    def classify(latents):
        return torch.cat([model(tile).mean.argmax(1) for tile in latents.split(BATCH_ROWS)]).numpy().astype(y.dtype)

    def predict(raw):
        return classify(torch.from_numpy(pca.transform(raw)))

    points = model.variational_strategy.base_variational_strategy.inducing_points.detach()
    means_bytes = 4 * len(points) * classes
    return decoded(pca, points.numpy(), labels=classify(points), predict=predict, extra_bytes=means_bytes)
