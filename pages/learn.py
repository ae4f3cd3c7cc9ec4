import streamlit as st

from blr_core.dashboard import display
from blr_core.dashboard.controls import view_widget
from blr_core.dashboard.navigation import start_page
from blr_core.figures import lessons

session = start_page("Learn")


def choose(label: str, options: list[float], start: float) -> float:
    return view_widget(
        st.select_slider, label, options, start, lambda value: f"{value:g}", scope=tuple(options), width=320
    )


def ridge() -> None:
    st.markdown(
        "**Least squares** bends toward every point, noise included. **Ridge** adds a penalty on large weights. "
        "That is the same as believing that weights are small and taking the most probable ones (**MAP**). "
        "The **posterior** keeps all the other plausible curves too, and so says how sure you can be."
    )
    penalty = choose("Penalty λ", [1e-6, 1e-4, 1e-3, 0.01, 0.1, 1, 10, 100], 0.1)
    display.chart(session.run(lessons.shrinking_figure, penalty), "Least squares, ridge and the posterior")
    st.latex(r"w_\text{ridge} = (X^\top X + \lambda I)^{-1} X^\top y")
    st.latex(
        r"w \sim \mathcal N(0, \alpha^{-1} I) \;\Rightarrow\; w_\text{MAP} = w_\text{ridge},\ \lambda = \alpha\sigma^2"
    )


def line() -> None:
    st.markdown(
        "Each point rules out the lines that miss it, leaving a stripe of weights. Multiply the stripes by the prior "
        "and what remains is the posterior. The true line is y = −0.3 + 0.5x. (After Bishop, 2006, figure 3.7.)"
    )
    with st.container(horizontal=True, gap="large"):
        seen, noise = choose("Points seen", [0, 1, 2, 3, 20], 2), choose("Noise σ", [0.05, 0.1, 0.2, 0.4, 0.8], 0.2)
    display.chart(session.run(lessons.line_figure, noise, seen), "Likelihood, posterior and sampled lines")
    st.latex(r"p(w \mid y_{1:n}) \propto p(y_n \mid w)\, p(w \mid y_{1:n-1})")
    st.latex(r"p(w) = \mathcal N(0, I)")


def curve() -> None:
    st.markdown(
        "A sum of nine bumps is still linear in its weights, so it learns sin(2πx) in the same way. The band pinches "
        "where points have been seen, and stays wide elsewhere. (After Bishop, 2006, figures 3.8 and 3.9.)"
    )
    with st.container(horizontal=True, gap="large"):
        alpha = choose("Prior precision α", [1e-3, 0.01, 0.1, 0.5, 2, 10], 2)
        beta = choose("Noise precision β", [0.5, 2, 10, 25, 100], 25)
    display.chart(session.run(lessons.curve_figure, alpha, beta), "The predictive band after 1, 2, 4 and 25 points")
    st.caption("A smaller α allows larger curves, and a smaller β expects noisier points.")
    st.latex(r"S_n^{-1} = \alpha I + \beta\, \Phi^\top \Phi, \quad m_n = \beta\, S_n \Phi^\top y")
    st.latex(r"\operatorname{Var}(y \mid x) = 1/\beta + \phi(x)^\top S_n\, \phi(x)")


def noise() -> None:
    st.markdown(
        "Usually the noise is unknown too, and is learned along with the mean. Allowing for that turns the normal "
        "band into a wider Student-t one. The gap matters with few points, and fades with many."
    )
    seen = choose("Points seen", [0, 1, 2, 3, 5, 10, 20, 40], 3)
    display.chart(
        session.run(lessons.noise_figure, seen), "The joint density, and the Student-t band against the normal"
    )
    st.latex(
        r"\mu \mid \sigma^2 \sim \mathcal N(m_n, \sigma^2/\Lambda_n), \quad \sigma^2 \sim \operatorname{IG}(a_n, b_n)"
    )
    st.latex(r"y \sim t_{2a_n}\!\left(m_n,\ \tfrac{b_n}{a_n}(1 + 1/\Lambda_n)\right)")


def converge() -> None:
    st.markdown(
        "Two people start far apart about a slope that is truly 1. A prior counts for a fixed number of points, "
        "so the same data bring them together."
    )
    seen = choose("Points seen", [0, 2, 5, 10, 20, 50, 200, 2000], 5)
    display.chart(session.run(lessons.converging_figure, seen), "Two posteriors for one slope")
    st.latex(r"m_n = \frac{\Lambda_0 m_0 + \sum x_i y_i}{\Lambda_0 + \sum x_i^2}")


def occam() -> None:
    st.markdown(
        "A higher degree always fits better, but it could have fitted many other data sets too, and so gives less "
        "probability to this one. The **evidence** weighs both. A Bayes factor is a ratio of two evidences."
    )
    with st.container(horizontal=True, gap="large"):
        degree, points = choose("Degree", list(range(10)), 3), choose("Points", [6, 12, 25, 100], 12)
    display.chart(session.run(lessons.occam_figure, points, degree), "A polynomial fit, and the evidence by degree")
    st.latex(r"p(y) = \int p(y \mid w)\, p(w)\, dw")


def kernel() -> None:
    st.markdown(
        "The same prediction can be made without weights, from how alike the prior makes any two points: a "
        "**Gaussian process**. On the left the two ways agree. On the right is a kernel that no finite set of "
        "bumps gives. Its **length scale** is how far apart two points can be and still move together: a short one "
        "follows every wiggle and is soon unsure, and a long one allows only gentle bends."
    )
    length = choose("Length scale ℓ", [0.03, 0.06, 0.12, 0.25, 0.5], 0.25)
    display.chart(session.run(lessons.kernel_figure, length), "The weight view and the kernel view")
    st.latex(r"K = \Phi S_0 \Phi^\top, \quad \operatorname{E}(y_*) = k_*^\top (K + \sigma^2 I)^{-1} y")
    st.latex(r"k(x, x') = \exp\left(-(x - x')^2 / 2\ell^2\right)")


display.show_tabs(
    session,
    {
        "Ridge": ridge,
        "A line": line,
        "A curve": curve,
        "Unknown noise": noise,
        "Two priors": converge,
        "Occam's razor": occam,
        "Kernels": kernel,
    },
)
