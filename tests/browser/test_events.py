"""Yes/no responses and counts, as a visitor meets them."""

from tests.examples import events


def test_a_two_row_table_answers_in_points(visit):
    visitor = visit().upload("arm,visitors,orders\nA,10000,500\nB,10000,600\n").type("Formula", "orders ~ arm + 1")
    visitor.sees("going from 5.0% to 6.0%, +1.00 points").sees("is taken as successes out of")


def test_choosing_the_event_and_an_exposure(visit):
    visitor = visit().upload(events().to_csv(index=False)).type("Formula", "churn ~ x + plan")
    visitor.pick("Give the chance of", "stayed").sees("the chance that churn is stayed")
    visitor.go("Check").sees("happens about as often as predicted").go("Data")
    visitor.pick("Response", "claims").pick("The response is", "A count").pick("Per unit of", "years")
    visitor.sees("the rate of claims per unit of years")
