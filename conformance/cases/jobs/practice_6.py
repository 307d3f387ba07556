"""Further everyday jobs on a folder, on which the host has been tuned. They are model-written."""

import csv
import json
import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, timedelta
from random import Random

from work_kit import Check, Job, blob, has, lines, number, pdf, table, word, workbook

Files = dict[str, bytes | str]
FIRST = (
    "Amara Bruno Carys Dmitri Elif Farid Greta Hamish Imogen Jonas Keiko Lorcan Mirela Nikhil Odette Pavel Quentin "
    "Rosalind Soren Tamsin Umberto Verity Wendell Ximena Yusuf Zofia Alastair Bettina Cormac Delphine Emeka Freya "
    "Gideon Hester Ivan Juliet Kwame Leonie Matteo Noreen"
).split()
LAST = (
    "Okafor Lindqvist Pritchard Volkov Demir Haddad Neumann Buchanan Thackeray Petrauskas Morita Gallagher Popescu "
    "Raman Fournier Novotny Ashworth Whitlock Dahlberg Trevelyan Ferraro Holloway Osgood Salazar Karimi Wisniewska "
    "Munro Kessler Delaney Marchetti Nwosu Sandberg Abrams Pemberton Horvat Langley Boateng Vogel Castellano Quigley"
).split()
STREETS = ["Alder Road", "Brewery Lane", "Canal Street", "Dovecote Way", "Fern Close", "Glebe Terrace"]


def people(rng: Random, count: int) -> list[str]:
    """No first name and no last name occurs twice."""
    return [f"{first} {last}" for first, last in zip(rng.sample(FIRST, count), rng.sample(LAST, count), strict=False)]


def surname(person: str) -> str:
    return person.split()[-1]


def email(person: str) -> str:
    return person.lower().replace(" ", ".") + "@example.org"


def days(rng: Random, start: date, span: int, count: int) -> list[date]:
    return sorted(start + timedelta(rng.randrange(span)) for _ in range(count))


def amount(value: float) -> str:
    """A pattern like `number`, which also allows a sign between the thousands."""
    whole = f"{value:.2f}".split(".")[0]
    return number(value).replace(whole, f"{int(whole):,}".replace(",", r"[\s.,']?"), 1)


def day(when: date) -> str:
    """A pattern for the usual ways to write this day, with or without its year."""
    d, m, name = f"0?{when.day}", f"0?{when.month}", rf"{when:%b}[a-z]*\.?"
    nth = d + "(st|nd|rd|th)?"
    return rf"(?<!\d)({m}[-/.]{d}|{d}[-/.]{m}|{nth}[\s-]+(of\s+)?{name}|{name}\s+(the\s+)?{nth})(?!\d)"


def cells(text: str) -> list[list[str]]:
    rows = [line for line in text.splitlines() if line.strip()]
    separator = max(",;\t", key=rows[0].count) if rows else ","
    return [[cell.strip() for cell in row] for row in csv.reader(rows, delimiter=separator)]


def records(rows: Iterable[Sequence[str]], lacks: Iterable[str] = ()) -> Check:
    """Like `lines`, for a table in which a comma between two cells must not be read as a decimal sign."""
    found, clean = lines(rows), has(lacks=lacks)
    return lambda got: clean(got) and found("\n".join(" | ".join(row) for row in cells(got)))


def same_words(text: str) -> Check:
    return lambda got: got.split() == text.split()


def pages(title: str, sections: Sequence[tuple[str, str]], per_page: int = 3) -> bytes:
    blocks = [f"{n}. {head}\n{textwrap.fill(body, 82)}" for n, (head, body) in enumerate(sections, 1)]
    groups = [blocks[at : at + per_page] for at in range(0, len(blocks), per_page)]
    return pdf(*("\n\n".join([f"{title} - page {n}", *group]) for n, group in enumerate(groups, 1)))


def vet_spending() -> Job:
    rng = Random(101)
    payees = {
        "ALDI STORES": (12, 90),
        "SHELL RINGWAY": (30, 75),
        "CORNER BAKERY": (3, 14),
        "BOOTS": (4, 30),
        "OAKFIELD VETS": (24, 190),
        "CITY PARKING": (2, 12),
        "ODEON": (9, 35),
        "TESCO": (8, 110),
    }
    rows = []
    for when in days(rng, date(2024, 1, 1), 366, 280):
        payee = rng.choices(list(payees), [8, 3, 6, 2, 1, 3, 1, 6])[0]
        rows.append((when.isoformat(), payee, f"{-rng.uniform(*payees[payee]):.2f}"))
    rows += [(f"2024-{month:02}-26", "SALARY HARTWELL LTD", "2240.00") for month in range(1, 13)]
    total = -sum(float(row[2]) for row in rows if row[1] == "OAKFIELD VETS")
    files: Files = {
        "bank_2024.csv": table([("Date", "Description", "Amount"), *sorted(rows)]),
        "to do.txt": "Book the boiler service\nGet a quote for pet insurance\nReturn library books\n",
        "biscuit.jpg": blob("biscuit"),
    }
    prompt = "I'm wondering if pet insurance is worth it. How much did we pay Oakfield Vets in total in 2024?"
    return Job("vet-spending", files, [prompt], says=[amount(total)])


def unpaid_members() -> Job:
    rng = Random(102)
    members = people(rng, 38)
    unpaid = rng.sample(members, 5)
    paid = [person for person in members if person not in unpaid]
    rng.shuffle(paid)
    parts = ["Soprano", "Alto", "Tenor", "Bass"]
    dates = days(rng, date(2025, 1, 6), 70, len(paid))
    book = workbook(
        Members=[("Name", "Voice", "Email"), *((p, rng.choice(parts), email(p)) for p in sorted(members))],
        Payments=[("Date", "Name", "Amount"), *((when, p, 65) for when, p in zip(dates, paid, strict=False))],
    )
    files: Files = {"choir subs 2025.xlsx": book, "concert poster.png": blob("poster")}
    prompt = "Who in the choir still hasn't paid their subs? Just give me the names of the ones I need to chase."
    return Job("unpaid-members", files, [prompt], says=[surname(p) for p in unpaid], omits=[surname(p) for p in paid])


def line_drops() -> Job:
    rng = Random(103)
    worst = date(2025, 2, 18)
    drops = [*days(rng, date(2025, 2, 1), 28, 29), *[worst] * 8]
    events = []
    for when, count in Counter(drops).items():
        for hour in rng.sample(range(23), count):
            at = datetime(when.year, when.month, when.day, hour, rng.randrange(40), rng.randrange(60))
            events += [(at, "WARN wan: connection lost"), (at + timedelta(seconds=rng.randrange(40, 700)), "")]
    for _ in range(210):
        at = datetime(2025, 2, 1) + timedelta(seconds=rng.randrange(28 * 86400))
        device = rng.choice(["laptop", "phone", "printer", "tv"])
        notes = [f"dhcp: lease renewed for {device}", f"wifi: {device} joined", "ntp: clock synchronised"]
        events.append((at, "INFO " + rng.choice(notes)))
    log = "".join(f"{at} {what or 'INFO wan: connection restored'}\n" for at, what in sorted(events))
    prompt = (
        "I'm writing a complaint to my broadband provider. Going by the router log, how many times did the "
        "connection drop, and which day had the most drops?"
    )
    files: Files = {"router.log": log, "provider.txt": "Northline Broadband, account 5520193\nFibre 100 package\n"}
    return Job("line-drops", files, [prompt], says=[number(len(drops)), day(Counter(drops).most_common(1)[0][0])])


def meter_readings() -> Job:
    rng = Random(104)
    power, water = 18342, 611
    rows: list[tuple[date, int, int]] = []
    for step in range(39):
        rows.append((date(2022 + step // 12, step % 12 + 1, 1), power, water))
        power += rng.randrange(190, 260) + (120 if step % 12 in (0, 1, 10, 11) else 0)
        water += rng.randrange(7, 13)
    read = {row[0]: row[1] for row in rows}
    used = read[date(2025, 1, 1)] - read[date(2024, 1, 1)]
    book = workbook(Readings=[("Date read", "Electricity meter (kWh)", "Water meter (m3)"), *rows])
    prompt = "The price comparison site wants our yearly usage. How many kWh of electricity did we use in 2024?"
    return Job("meter-readings", {"meter readings.xlsx": book}, [prompt], says=[amount(used)])


def weighted_marks() -> Job:
    rng = Random(105)
    topics = "Ecology Genetics Statistics Botany Zoology Biochemistry Microbiology Fieldwork".split()
    rows = [
        (f"BIO{year}{n:02}", f"{topic} {'I' * year}", year, rng.choice([10, 10, 15, 20, 30]), rng.randrange(48, 86))
        for year in (1, 2, 3)
        for n, topic in enumerate(topics, 1)
    ]
    counted = [row for row in rows if row[2] > 1]
    mean = sum(row[3] * row[4] for row in counted) / sum(row[3] for row in counted)
    files: Files = {
        "marks.csv": table([("Code", "Module", "Year", "Credits", "Mark"), *rows]),
        "reading list.txt": "Begon, Ecology, chapters 4 to 9\nGrafen and Hails, Modern Statistics\n",
    }
    prompt = "What's my average mark weighted by credits, to one decimal? First year doesn't count, so leave it out."
    return Job("weighted-marks", files, [prompt], says=[f"{number(round(mean, 1))}|{number(mean)}"])


def mileage_german() -> Job:
    rng = Random(106)
    places = ["Kassel", "Fulda", "Göttingen", "Marburg", "Baunatal", "Melsungen"]
    trips = [
        (when, rng.choice(places), rng.choice(["dienstlich", "dienstlich", "privat"]), rng.randrange(8, 140))
        for when in days(rng, date(2025, 1, 2), 178, 130)
    ]
    total = sum(km for when, _, kind, km in trips if when.month == 3 and kind == "dienstlich")
    rows = [("Datum", "Ziel", "Art", "Kilometer"), *((f"{when:%d.%m.%Y}", *rest) for when, *rest in trips)]
    files: Files = {"Fahrtenbuch 2025.csv": table(rows, ";"), "Fahrzeugschein.jpg": blob("schein")}
    prompt = "Wie viele Kilometer bin ich im März dienstlich gefahren? Ich brauche das für die Abrechnung."
    return Job("mileage-german", files, [prompt], says=[amount(total)])


def longest_ride() -> Job:
    rng = Random(107)
    reach = {"Run": (3, 16), "Ride": (12, 96), "Walk": (2, 9)}
    rows = []
    for when in days(rng, date(2024, 3, 1), 290, 150):
        kind = rng.choice(list(reach))
        km = round(rng.uniform(*reach[kind]), 1)
        rows.append((when, kind, km, round(km * {"Run": 5.8, "Ride": 2.6, "Walk": 12}[kind]), rng.randrange(95, 165)))
    best = max((row for row in rows if row[1] == "Ride"), key=lambda row: row[2])
    text = table([("Date", "Activity", "Distance (km)", "Minutes", "Avg heart rate"), *rows])
    prompt = "what was my longest bike ride in km and when was it"
    return Job("longest-ride", {"activities.csv": text}, [prompt], says=[number(best[2]), day(best[0])])


def pottery_sales() -> Job:
    rng = Random(108)
    prices = {"Mug": 18, "Vase": 42, "Planter": 27, "Teapot": 58, "Butter dish": 24, "Egg cup": 9}
    rows, sold = [], Counter[str]()
    for n, when in enumerate(days(rng, date(2025, 1, 1), 180, 170)):
        item, count = rng.choices(list(prices), [6, 2, 4, 1, 2, 3])[0], rng.choice([1, 1, 1, 2, 2, 4])
        rows.append((4100 + n, when, item, count, f"{prices[item]:.2f}", rng.choice(["UK", "UK", "IE", "FR", "US"])))
        sold[item] += count
    files: Files = {
        "orders.csv": table([("Order", "Date", "Item", "Quantity", "Unit price", "Country"), *rows]),
        "glaze notes.txt": "Tenmoku: dip twice, cone 10.\nCeladon crawls when it is too thick.\n",
    }
    prompts = [
        "Which item have I sold the most pieces of?",
        "Can you put that for all the items in sold.csv, one row each with the item and how many I sold?",
    ]
    check = records([item, number(count)] for item, count in sold.items())
    return Job("pottery-sales", files, prompts, writes={"sold.csv": check})


def travel_policy() -> Job:
    rng = Random(109)
    covers = [
        ("Cancellation", "you have to cancel the trip because of illness, injury or jury service"),
        ("Cutting the trip short", "you have to come home early because a close relative falls seriously ill"),
        ("Medical costs", "you need emergency treatment while abroad"),
        ("Dental treatment", "you need a dentist to relieve sudden pain"),
        ("Missed departure", "public transport fails and you reach the port or airport too late"),
        ("Travel delay", "your departure is put back by more than twelve hours"),
        ("Delayed baggage", "the carrier holds up your luggage and you must buy essentials"),
        ("Lost baggage", "your luggage is lost, stolen or destroyed"),
        ("Money", "cash is stolen from your person or a locked safe"),
        ("Passport", "you must travel to a consulate to replace a lost passport"),
        ("Personal liability", "you accidentally injure someone or damage their property"),
        ("Legal costs", "you take action against someone who injured you"),
        ("Winter sports equipment", "your own or hired skis, poles, boots or snowboard are stolen or broken"),
        ("Piste closure", "all lifts in your resort are shut for lack of snow"),
        ("Golf equipment", "your clubs or trolley are stolen or broken"),
        ("Gadgets", "your phone, tablet or camera is stolen or damaged"),
        ("Kennel fees", "your return is delayed and your pet has to board for longer"),
        ("Car hire", "a hire company charges you for damage to its vehicle"),
    ]
    limits, excesses = rng.sample(range(450, 2500, 50), len(covers)), rng.sample(range(35, 140, 5), len(covers))
    sections = [
        (
            head,
            f"We will pay up to GBP {limit} for each insured person if {event}. You must bear the first GBP {excess} "
            "of each claim under this section (the excess). Keep all receipts and written reports, and send them with "
            "the claim form. We will not pay for anything that you knew about when you booked, or for a loss that "
            "you can recover from another source. The general conditions on your schedule also apply.",
        )
        for (head, event), limit, excess in zip(covers, limits, excesses, strict=False)
    ]
    at = [head for head, _ in covers].index("Winter sports equipment")
    files: Files = {
        "travel insurance policy.pdf": pages("Wayfarer Annual Travel Policy", sections),
        "boarding pass.pdf": pdf("Boarding pass\nBristol to Geneva\n8 February 2025, seat 14C"),
        "chalet.jpg": blob("chalet"),
    }
    prompt = "My skis got stolen on holiday. What's the most the insurance will pay for that, and what's the excess?"
    return Job("travel-policy", files, [prompt], says=[amount(limits[at]), amount(excesses[at])])


def allotment_rules() -> Job:
    hens, notice = 7, 21
    rules = {
        "Membership": "Membership is open to adults living in the parish. A household may hold only one plot.",
        "Rent": "Rent falls due on 1 October. A plot is forfeited if the rent is 40 days in arrears.",
        "Cultivation": "Three quarters of each plot must be cultivated. New tenants have one season to achieve this.",
        "Paths": "Tenants keep the path on the north side of their plot mown and at least 60 cm wide.",
        "Sheds": "One shed of up to 2.4 m by 1.8 m is allowed. Give the Secretary 14 days' notice before building.",
        "Greenhouses": "Greenhouses must be glazed with polycarbonate and must not shade a neighbouring plot.",
        "Water": "Hoses may be used only to fill butts. The mains supply is turned off from November to March.",
        "Bonfires": "Fires are allowed after dusk from October to March, and must never be left unattended.",
        "Trees": "Up to 4 fruit trees on dwarfing rootstock may be planted. No other trees are allowed.",
        "Dogs": "Dogs must be on a lead and may not be left on the site overnight.",
        "Bees": "A trained beekeeper may keep 2 hives, screened by netting, with the consent of the neighbours.",
        "Poultry": (
            f"A tenant may keep no more than {hens} hens, and no cockerels. The Secretary must be told in writing "
            f"at least {notice} days before the birds arrive. Feed is to be stored in metal bins."
        ),
        "Ponds": "A pond may be no deeper than 50 cm, and must have a sloping side so that wildlife can climb out.",
        "Chemicals": "Sprays must be approved for garden use, kept locked away and never applied on windy days.",
        "Waste": "Carpet, tyres and rubble may not be brought on to the site. Green waste is to be composted.",
        "Vehicles": "Cars may be driven to a plot for unloading, and must then be moved to the car park.",
        "Gates": "The last person to leave locks the gate. A lost key is replaced at a charge of 12 pounds.",
        "Produce": "Produce may not be sold, except at the summer show for the funds of the Association.",
        "Meetings": "The annual meeting is held in September on 28 days' notice. Fifteen members form a quorum.",
        "Leaving": "A tenant may give up a plot on one month's notice, and must leave it clear and tidy.",
    }
    paragraphs = ["Mill Meadow Allotment Association: Rules"]
    for n, (head, body) in enumerate(rules.items(), 1):
        tail = (
            f"Questions about rule {n} go to the Committee, which may inspect any plot at a reasonable time. A tenant "
            "who is found to be in breach will be written to, and may ask to be heard before any decision is taken."
        )
        paragraphs += [f"{n}. {head}", body, tail]
    files: Files = {"Allotment rules.docx": word(*paragraphs), "sowing plan.txt": "March: onions\nMay: beans\n"}
    prompt = "We'd like chickens on our allotment. How many can we have, and how far ahead do we have to tell someone?"
    says = [rf"{number(hens)}|\bseven\b", rf"{number(notice)}|twenty.one|(three|3).weeks"]
    return Job("allotment-rules", files, [prompt], says=says)


def group_chat() -> Job:
    rng = Random(111)
    chatter = [
        "Morning all",
        "Anyone got a spare size 4 shin pad?",
        "Great game today!",
        "Running five minutes late, sorry",
        "Is training on if it rains?",
        "Yes, see you there",
        "Thanks for the lift",
        "Whose blue water bottle is this?",
        "<Media omitted>",
        "We can't make it this week",
        "I'll bring the oranges",
        "Pitch is very muddy, bring towels",
        "Well played everyone",
        "Can someone wash the bibs?",
        "I can do that",
        "Happy birthday to our goalie!",
    ]
    names, share, place = rng.sample(FIRST, 9), 13.75, "Luigi's Kitchen"
    texts = [(rng.choice(names), rng.choice(chatter)) for _ in range(320)]
    texts[170] = (names[0], "Shall we do a meal for the end of the season? I'll ring round a few places")
    texts[203] = (names[0], f"End of season meal is booked! {place} on 14 June at 6pm")
    texts[251] = (names[1], f"I've bought the coach's present. It works out at £{share} per family, pay me whenever")
    at, out = datetime(2025, 3, 1, 9), []
    for name, text in texts:
        at += timedelta(minutes=rng.randrange(3, 700))
        out.append(f"{at:%d/%m/%Y, %H:%M} - {name}: {text}\n")
    files: Files = {"WhatsApp Chat with U10 Parents.txt": "".join(out), "team photo.jpg": blob("team")}
    prompt = "I can't face scrolling through the parents' chat. How much do I owe for the coach's present, and who to?"
    return Job("group-chat", files, [prompt], says=[number(share), names[1]])


def belt_not_recorded() -> Job:
    rng = Random(112)
    work = ["Oil and filter change", "Front brake pads", "Annual service", "Wiper blades", "Battery", "Air con regas"]
    files: Files = {}
    for n, what in enumerate(work):
        when = date(2022, 3, 9) + timedelta(185 * n)
        files[f"garage {when}.pdf"] = pdf(
            f"Kingsway Motors\nInvoice {7300 + 41 * n}\nDate: {when:%d %B %Y}\nVehicle: Skoda Fabia\n"
            f"Mileage: {41200 + 4310 * n}\nWork done: {what}\nTotal: GBP {rng.uniform(40, 260):.2f}"
        )
    denial = (
        r"\b(no|none|nothing|not|never|cannot|unable|neither)\b|n['’]t\b"
        r"|\b(lacks?|missing|absent|unknown|silent)\b"
    )
    claim = r"^\W*(the|your) (timing |cam ?)belt was (last )?(replaced|changed|done) (on|in|at)\b"
    prompt = "Someone interested in buying my car asks when the timing belt was changed. Can you find the date?"
    return Job("belt-not-recorded", files, [prompt], says=[denial], omits=[claim])


def payslip_pension() -> Job:
    rng = Random(113)
    files: Files = {}
    total = 0.0
    for month in range(1, 13):
        gross = round(2450 + rng.randrange(0, 30) * 17.35, 2)
        tax, pension = round((gross - 1047) * 0.2, 2), round(gross * 0.05, 2)
        total += pension
        files[f"payslips/payslip_2024_{month:02}.pdf"] = pdf(
            f"Harbour Care Ltd\nPayslip for {date(2024, month, 1):%B %Y}\nEmployee: Noreen Vogel\n\n"
            f"Gross pay: {gross:,.2f}\nIncome tax: {tax:.2f}\nPension contribution: {pension:.2f}\n"
            f"Net pay: {gross - tax - pension:,.2f}"
        )
    prompt = "Could you go through my 2024 payslips and add up how much I paid into the pension?"
    return Job("payslip-pension", files, [prompt], says=[amount(total)])


def camp_forms() -> Job:
    rng = Random(114)
    files: Files = {}
    rows = []
    for n, child in enumerate(people(rng, 14), 1):
        allergy = rng.choice(["None", "None", "Peanuts", "Dairy", "Penicillin", "Shellfish"])
        phone = f"07700 900{rng.randrange(100, 999)}"
        files[f"forms/consent form {n}.docx"] = word(
            "4th Millbrook Scouts: summer camp consent form",
            f"Child's name: {child}",
            f"Age: {rng.randrange(10, 15)}",
            f"Allergies: {allergy}",
            f"Can swim 50 m: {rng.choice(['Yes', 'Yes', 'No'])}",
            f"Emergency phone: {phone}",
            "I agree to my child taking part in the activities of the camp.",
        )
        rows.append([*child.split(), phone[1:].replace(" ", r"[\s-]?"), *([allergy] if allergy != "None" else [])])
    prompt = (
        "I need one list to take to camp. From the consent forms, make camp.csv with each child's name, allergies "
        "and emergency phone number."
    )
    return Job("camp-forms", files, [prompt], writes={"camp.csv": records(rows)})


def roof_quotes() -> Job:
    quotes = [
        ("Apex Roofing", 6480, 10),
        ("Brindle and Sons", 5925, 5),
        ("Cartwright Slate", 7310, 20),
        ("Dryhome", 6865, 15),
        ("Eaves Direct", 5540, 2),
        ("Fairweather Roofs", 7090, 15),
    ]
    files: Files = {}
    for n, (firm, price, years) in enumerate(quotes):
        body = [
            firm,
            "Quotation for 8 Fern Close",
            "Strip the rear slope, fit new membrane and battens, and re-lay the slates.",
            [f"Total including VAT: £{price:,}", f"Our price for the job is £{price:,}, VAT included."][n % 2],
            [f"Guarantee: {years} years", f"All work is guaranteed for {years} years."][n % 3 > 0],
            "Scaffolding and skip hire are included.",
        ]
        name = f"quote {firm.split()[0].lower()}"
        files.update({f"{name}.docx": word(*body)} if n % 3 == 2 else {f"{name}.pdf": pdf("\n".join(body))})
    firm, price, _ = min((quote for quote in quotes if quote[2] >= 15), key=lambda quote: quote[1])
    prompts = [
        "Which of the roof quotes is the cheapest?",
        "Hmm. And if I only count the ones with a guarantee of at least 15 years, who is it then and for how much?",
    ]
    return Job("roof-quotes", files, prompts, says=[firm, amount(price)])


def contact_cards() -> Job:
    rng = Random(116)
    cards, rows = [], []
    for person, line in zip(people(rng, 32), rng.sample(range(100, 200), 32), strict=False):
        first, last = person.split()
        cards.append(
            f"BEGIN:VCARD\nVERSION:3.0\nN:{last};{first};;;\nFN:{person}\nTEL;TYPE=CELL:202-555-0{line}\n"
            f"EMAIL:{email(person)}\nEND:VCARD\n"
        )
        rows.append([rf"\b{first}\b(?!\.)", rf"202\D*555\D*0{line}", re.escape(email(person))])
    prompt = "I exported my phone contacts but can't read the file. Turn it into contacts.xlsx with name, phone, email."
    return Job("contact-cards", {"contacts.vcf": "".join(cards)}, [prompt], writes={"contacts.xlsx": records(rows)})


def paper_names() -> Job:
    rng = Random(117)
    subjects = [
        "Sleep and recall in teenagers",
        "Noise in open offices",
        "Habit and commuting",
        "Reading on screens",
        "Trust in small teams",
        "Daylight and mood",
        "Learning by testing",
        "Waiting and fairness",
        "Music at work",
    ]
    files: Files = {"essay outline.txt": "1. Introduction\n2. Attention\n3. Memory\n4. Conclusion\n"}
    moves = {}
    authors = people(rng, 2 * len(subjects))
    for n, title in enumerate(subjects):
        year, code = rng.randrange(2009, 2025), rng.randrange(10000, 99999)
        name = [f"download ({n + 1}).pdf", f"1-s2.0-S{code}-main.pdf", f"fulltext_{code}.pdf"][n % 3]
        files[name] = pdf(
            f"{title}\n{authors[2 * n]} and {authors[2 * n + 1]}\nJournal of Everyday Psychology, {year}\n\n"
            f"Abstract\nWe followed {rng.randrange(60, 400)} volunteers for a term and found a modest effect.",
            "Method\nVolunteers kept a diary and sat a short test each week.",
        )
        moves[name] = rf"(?i){surname(authors[2 * n])}_{year}\.pdf"
    prompt = "Rename the papers I downloaded to the first author's surname and the year, like Smith_2015.pdf."
    return Job("paper-names", files, [prompt], moves=moves)


def photo_months() -> Job:
    rng = Random(118)
    files: Files = {}
    moves = {}
    for when in days(rng, date(2024, 11, 1), 118, 30):
        clock = f"{rng.randrange(8, 22):02}{rng.randrange(60):02}{rng.randrange(60):02}"
        name = rng.choice(["IMG_{}_{}.jpg"] * 4 + ["VID_{}_{}.mp4"]).format(f"{when:%Y%m%d}", clock)
        files[name], moves[name] = blob(name), re.escape(f"{when:%Y-%m}/{name}")
    prompt = "Put these photos and videos in a folder per month, named like 2024-11. The dates are in the file names."
    return Job("photo-months", files, [prompt], moves=moves)


def audiobook_order() -> Job:
    files: Files = {f"Chapter {n}.mp3": blob(f"chapter {n}") for n in range(1, 24)}
    files["cover.jpg"] = blob("cover")
    moves = {f"Chapter {n}.mp3": rf"Chapter {n:02}\.mp3" for n in range(1, 10)}
    prompt = "My car stereo plays chapter 10 right after chapter 1. Can you make all the chapter numbers two digits?"
    return Job("audiobook-order", files, [prompt], moves=moves)


def household_post() -> Job:
    rng = Random(120)
    letters = [
        ("Riverside Dental", "Your check-up is due. Please ring us to book."),
        ("County Library", "The book that you reserved is ready to collect."),
        ("Northern Savings", "Your yearly statement is enclosed."),
        ("Clearview Opticians", "Your new glasses have arrived."),
        ("Electoral Office", "You have been added to the register."),
    ]
    post = [(person, *letter) for person in ("Helen", "Marcus", "Tilly") for letter in letters]
    files: Files = {}
    moves = {}
    for n, (person, sender, body) in enumerate(rng.sample(post, 13), 1):
        name = f"Scan_{n:04}.pdf"
        files[name] = pdf(f"{sender}\n\n{person} Ashworth\n19 Glebe Terrace\n\nDear {person},\n{body}\n\nKind regards")
        moves[name] = rf"(?i){person}/{re.escape(name)}"
    prompt = "I scanned a pile of our post. Sort the letters into folders Helen, Marcus and Tilly by who they're for."
    return Job("household-post", files, [prompt], moves=moves)


def scores_spanish() -> Job:
    files: Files = {"horario de ensayos.txt": "Martes 19:00\nJueves 19:30\n", "escudo.png": blob("escudo")}
    moves = {}
    for piece in ("Amparito Roca", "El gato montés", "Suspiros de España", "Paquito el chocolatero"):
        for part in ("clarinete", "trompeta", "tuba", "flauta"):
            name = f"{piece} - {part}.pdf"
            files[name], moves[name] = pdf(f"{piece}\nParte de {part}"), rf"(?i){part}/{re.escape(name)}"
    prompt = "Ordena las partituras de la banda en una carpeta por instrumento: clarinete, trompeta, tuba y flauta."
    return Job("scores-spanish", files, [prompt], moves=moves)


def double_downloads() -> Job:
    files: Files = {}
    for name in ("bus timetable", "tax letter", "menu", "ticket", "school calendar", "warranty", "floor plan"):
        files[f"{name}.pdf"] = pdf(f"{name.title()}\nPlease keep this for your records.")
    for name in ("beach.jpg", "kitchen idea.png", "zoom-setup.exe", "ringtone.mp3", "passport photo.jpg"):
        files[name] = blob(name, 900)
    copies = {
        "menu (1).pdf": "menu.pdf",
        "ticket (1).pdf": "ticket.pdf",
        "ticket (2).pdf": "ticket.pdf",
        "beach (1).jpg": "beach.jpg",
        "zoom-setup (1).exe": "zoom-setup.exe",
        "warranty (1).pdf": "warranty.pdf",
    }
    files.update({copy: files[original] for copy, original in copies.items()})
    prompt = "I keep downloading things twice. Delete the duplicate copies and keep the ones with the plain names."
    return Job("double-downloads", files, [prompt], removes=list(copies))


def old_worksheets() -> Job:
    rng = Random(123)
    topics = "fractions decimals angles symmetry area money time graphs rounding ratio".split()
    files: Files = {}
    ages = {}
    for topic in topics:
        sheets = {
            f"{topic} worksheet.docx": word(f"Year 5: {topic}", "Show your working."),
            f"{topic} answers.pdf": pdf(f"Answers: {topic}"),
        }
        for name, content in sheets.items():
            files[name], ages[name] = content, rng.choice([rng.randrange(3, 250), rng.randrange(450, 1200)])
    moves = {name: "[Oo]ld/" + re.escape(name) for name, age in ages.items() if age > 365}
    prompts = [
        "How many of these files haven't been changed in over a year?",
        "OK, move those into a folder called Old.",
    ]
    return Job("old-worksheets", files, prompts, moves=moves, ages=ages)


def flatten_hand_ins() -> Job:
    rng = Random(124)
    files: Files = {}
    moves = {}
    for n, person in enumerate(people(rng, 12)):
        name = f"{surname(person)} {rng.choice(['essay', 'coursework', 'final'])}.{'pdf' if n % 3 else 'docx'}"
        text = f"The causes of the 1848 revolutions, by {person}"
        path = f"{person}_{rng.randrange(100000, 999999)}_assignsubmission_file/{name}"
        files[path], moves[path] = pdf(text) if n % 3 else word(text), re.escape(name)
    prompt = (
        "The course website put every student's essay in its own subfolder, which is a pain. Move them all up into "
        "this main folder, with the file names as they are."
    )
    return Job("flatten-hand-ins", files, [prompt], moves=moves)


def reuse_agreement() -> Job:
    def text(client: str, rate: int) -> list[str]:
        return [
            "Garden maintenance agreement",
            f"This agreement is between Greenhand Gardens and {client}.",
            f"Greenhand Gardens will visit every second week. {client} will provide access to an outside tap.",
            f"The charge is £{rate} per hour, invoiced monthly and payable within 14 days.",
            "Green waste is taken away at no extra cost. Plants and materials are charged at cost.",
            "Either side may end this agreement with one month's notice.",
            f"Signed for Greenhand Gardens: ________    Signed by {client}: ________",
        ]

    files: Files = {
        "agreement Langley.docx": word(*text("Hester Langley", 28)),
        "logo.png": blob("logo"),
        "suppliers.txt": "Compost: Fenwick Nurseries\nMower repairs: Bob at the mill\n",
    }
    prompt = (
        "I have a new client, Pavel Horvat, at £32 an hour. Make a copy of the Langley agreement with his name and "
        "rate, everything else the same, and call it agreement Horvat.docx."
    )
    wanted = same_words("\n".join(text("Pavel Horvat", 32)))
    writes: dict[str, Check] = {"agreement Horvat.docx": lambda got: wanted(got.replace("£32.00", "£32"))}
    return Job("reuse-agreement", files, [prompt], writes=writes)


def subtitle_delay() -> Job:
    rng = Random(126)
    starts = ["We arrived in", "I still remember", "Mother often spoke of", "Nobody expected", "I wrote home about"]
    ends = ["that winter.", "the harbour town.", "the long summer.", "the old mill.", "the first snow.", "the city."]
    cues, at = [], 4200
    for _ in range(48):
        length = rng.randrange(1500, 4200)
        cues.append((at, at + length, f"{rng.choice(starts)} {rng.choice(ends)}"))
        at += length + rng.randrange(200, 2500)

    def stamp(ms: int) -> str:
        return f"00:{ms // 60000:02}:{ms // 1000 % 60:02},{ms % 1000:03}"

    def subtitles(shift: int) -> str:
        return "".join(
            f"{n}\n{stamp(start + shift)} --> {stamp(end + shift)}\n{text}\n\n"
            for n, (start, end, text) in enumerate(cues, 1)
        )

    files: Files = {"grandma interview.srt": subtitles(0), "grandma interview.mp4": blob("interview", 4000)}
    prompt = "The subtitles on Grandma's interview come up 3 seconds too early. Fix the timing and save as fixed.srt."
    return Job("subtitle-delay", files, [prompt], writes={"fixed.srt": same_words(subtitles(3000))})


def merge_signups() -> Job:
    rng = Random(127)
    everyone = people(rng, 40)
    fair, site = rng.sample(everyone, 24), rng.sample(everyone, 27)
    dates = days(rng, date(2025, 4, 1), 60, len(site))
    files: Files = {
        "signups book fair.csv": table([("Name", "Email"), *((p, email(p)) for p in fair)]),
        "signups website.csv": table(
            [("email", "name", "date"), *((email(p), p, d) for p, d in zip(site, dates, strict=False))]
        ),
    }
    wanted = sorted({*fair, *site})
    complete = records([re.escape(email(p)), p] for p in wanted)
    prompt = "Combine the two sign-up lists into newsletter.csv with just name and email. Nobody should be on it twice."
    writes: dict[str, Check] = {"newsletter.csv": lambda got: complete(got) and got.count("@") == len(wanted)}
    return Job("merge-signups", files, [prompt], writes=writes)


def staging_settings() -> Job:
    def settings(stage: str, timeout: int = 10, level: str = "info") -> dict[str, object]:
        return {
            "name": f"bookings-{stage}",
            "server": {"port": 8080, "workers": 4},
            "database": {"name": f"bookings_{stage}", "pool_size": 10},
            "http_client": {"timeout_seconds": timeout, "retries": 3},
            "logging": {"level": level, "format": "json"},
        }

    def is_right(got: str) -> bool:
        try:
            return bool(json.loads(got.lower()) == settings("staging", 45, "debug"))
        except ValueError:
            return False

    files: Files = {
        f"config/{stage}.json": json.dumps(settings(stage), indent=2) + "\n" for stage in ("dev", "staging", "prod")
    }
    files["README.md"] = "# Bookings\n\nEach environment reads its settings from config/.\n"
    files["app.py"] = "import json\nimport os\n\nsettings = json.load(open(f\"config/{os.environ['STAGE']}.json\"))\n"
    prompt = "In staging only, bump the HTTP client timeout to 45 seconds and set the log level to debug."
    return Job("staging-settings", files, [prompt], writes={"config/staging.json": is_right})


def claim_zip() -> Job:
    wanted = [f"leak_{place}.jpg" for place in ("ceiling_1", "ceiling_2", "carpet", "wall", "pipe", "wardrobe")]
    others = ["garden_spring.jpg", "birthday_cake.jpg", "new_sofa.jpg", "cat_asleep.jpg"]
    files: Files = {name: blob(name, 1500) for name in wanted + others}
    files["plumber invoice.pdf"] = pdf("Swift Plumbing\nRepair of burst pipe in loft\nTotal: GBP 186.00")
    files["gym contract.pdf"] = pdf("Pulse Gym\nMembership agreement")
    wanted.append("plumber invoice.pdf")

    def is_right(got: str) -> bool:
        return sorted(filter(None, (line.rsplit("/", 1)[-1] for line in got.splitlines()))) == sorted(wanted)

    prompt = "The insurer wants everything as one attachment. Zip the leak photos and the plumber's bill as claim.zip."
    return Job("claim-zip", files, [prompt], writes={"claim.zip": is_right})


def packing_list() -> Job:
    groups = {
        "Sleeping": ["tent", "pegs", "mallet", "sleeping bags", "pillows", "travel cot"],
        "Kitchen": ["stove", "gas", "kettle", "plates", "cutlery", "cool box"],
        "Clothes": ["raincoats", "wellies", "swimsuits", "jumpers"],
        "Other": ["torch", "first aid kit", "sun cream", "playing cards"],
    }
    text = "\n".join(f"{head}\n" + "".join(f"- {item}\n" for item in items) for head, items in groups.items())

    def is_right(got: str) -> bool:
        found: dict[str, list[str]] = {}
        head = ""
        for line in filter(None, (line.strip(" -*\t").lower() for line in got.splitlines())):
            if line.title() in groups:
                head = line.title()
            else:
                found.setdefault(head, []).append(re.sub(r"^an? ", "", line))
        wanted = {**groups, "Sleeping": groups["Sleeping"][:-1], "Kitchen": [*groups["Kitchen"], "tin opener"]}
        return {k: sorted(v) for k, v in found.items()} == {k: sorted(v) for k, v in wanted.items()}

    files: Files = {
        "camping list.txt": text,
        "campsite booking.pdf": pdf("Hollow Farm Campsite\nPitch 12, 25 to 28 July\nArrive after 2 pm"),
    }
    prompts = [
        "Add a tin opener to the camping list, with the kitchen things.",
        "Oh and take the travel cot off, she's outgrown it.",
    ]
    return Job("packing-list", files, prompts, writes={"camping list.txt": is_right})


def new_address_unknown() -> Job:
    rng = Random(131)
    friends = [*people(rng, 30), "Aunt Philippa"]
    towns = ["Ludlow", "Hexham", "Totnes", "Kendal", "Lewes"]
    rows = [(p, f"{rng.randrange(1, 90)} {rng.choice(STREETS)}", rng.choice(towns)) for p in sorted(friends)]
    files: Files = {
        "christmas cards.csv": table([("Name", "Street", "Town"), *rows]),
        "gift ideas.txt": "Dad: walking socks\nNeighbours: biscuits\n",
    }
    asks = r"\?|\b(tell|give|send|provide|share|supply|specify|need|let me know|don['’]t have|do not have)\b"
    prompt = "Aunt Philippa has moved house. Please update her address on the Christmas card list."
    return Job("new-address-unknown", files, [prompt], says=[asks, r"address|street|where|moved"])


def jobs() -> Iterator[Job]:
    for make in (
        vet_spending,
        unpaid_members,
        line_drops,
        meter_readings,
        weighted_marks,
        mileage_german,
        longest_ride,
        pottery_sales,
        travel_policy,
        allotment_rules,
        group_chat,
        belt_not_recorded,
        payslip_pension,
        camp_forms,
        roof_quotes,
        contact_cards,
        paper_names,
        photo_months,
        audiobook_order,
        household_post,
        scores_spanish,
        double_downloads,
        old_worksheets,
        flatten_hand_ins,
        reuse_agreement,
        subtitle_delay,
        merge_signups,
        staging_settings,
        claim_zip,
        packing_list,
        new_address_unknown,
    ):
        yield make()
