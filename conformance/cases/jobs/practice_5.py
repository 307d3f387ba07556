"""Everyday jobs on a person's folder, on which the host has been tuned. They are model-written."""

import calendar
import csv
import json
import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, timedelta
from random import Random

from work_kit import Check, Job, Row, blob, has, lines, number, pdf, table, word, workbook

Files = dict[str, bytes | str]

FIRST = """Amara Bruno Celia Dmitri Elsa Farid Greta Hamish Ines Jonas Keiko Lionel Maya Nikhil Odile Pavel Rosa Stefan
Tamsin Umar Vera Wesley Ximena Yusuf Zoe Aidan Bianca Connor Dalia Emil Fiona Gustav Hana Isaac Joanna Kofi Leila Mateo
Nora Oscar Petra Quentin Rhea Simon Talia Ulla Victor Wanda Yara Zane Agnes Boris Clara Declan Esther Felix Gemma Hugo
Imogen Jasper""".split()
LAST = """Abbott Baptiste Calloway Dhillon Eriksen Fontaine Gallagher Haddad Ibarra Jankowski Kimura Lindqvist Moreau
Nakamura Okafor Petrov Quigley Rasmussen Salazar Thackeray Underwood Valdez Whitlock Yilmaz Zielinski Ashworth Brennan
Castillo Delaney Engstrom Ferreira Goldberg Hargreaves Iqbal Jimenez Kowalczyk Lombardi Mbeki Novak Oyelaran Pritchard
Rahman Sorensen Tremblay Ueda Vasquez Wainwright Yamamoto Zimmer Atkinson Bianchi Chaudhry Donovan Espinoza Fitzgerald
Gustafsson Holloway Ivanova Jefferies Kaplan""".split()


def people(rng: Random, count: int) -> list[str]:
    """No two share a first name or a surname."""
    return [f"{a} {b}" for a, b in zip(rng.sample(FIRST, count), rng.sample(LAST, count), strict=False)]


def surname(name: str) -> str:
    return rf"\b{name.split()[-1]}\b"


def email(name: str) -> str:
    return name.lower().replace(" ", ".") + "@example.com"


def days(rng: Random, start: date, span: int, count: int) -> list[date]:
    return sorted(start + timedelta(rng.randrange(span)) for _ in range(count))


def spelled(day: date) -> str:
    return f"{day.day} {calendar.month_name[day.month]} {day.year}"


def on(day: date) -> str:
    """A pattern for this day in the usual formats."""
    d, m, month = f"0?{day.day}", f"0?{day.month}", calendar.month_abbr[day.month] + r"[a-z]*\.?"
    year, th = f"(20)?{day.year % 100}", "(st|nd|rd|th)?"
    forms = [
        f"{day.year}[-/.]{m}[-/.]{d}",
        f"{d}[-/.]{m}[-/.]{year}",
        f"{m}[-/.]{d}[-/.]{year}",
        rf"{d}{th}[\s-]+(of\s+)?{month}",
        rf"{month}\s+(the\s+)?{d}{th}",
    ]
    return rf"(?<!\d)({'|'.join(forms)})(?!\d)"


def records(rows: Iterable[Sequence[str]]) -> Check:
    """Like `lines`, for a table with any usual separator, quoting and grouping of thousands."""
    is_right = lines(rows)

    def check(text: str) -> bool:
        for separator in ",;\t":
            parsed = [row for row in csv.reader(text.splitlines(), delimiter=separator) if any(row)]
            if is_right(re.sub(r"(?<=\d),(?=\d{3}\b)", "", "\n".join(" | ".join(row) for row in parsed))):
                return True
        return False

    return check


def only(wanted: Sequence[str], everyone: Iterable[str]) -> Check:
    return has(*map(surname, wanted), lacks=[surname(name) for name in everyone if name not in wanted])


def into(folder: str, name: str) -> str:
    return f"(?i:{re.escape(folder)})/{re.escape(name)}"


def paged(title: str, paragraphs: Iterable[str]) -> bytes:
    rows = [title, ""] + [row for paragraph in paragraphs for row in [*textwrap.wrap(paragraph, 82), ""]]
    pages = ["\n".join(rows[at : at + 40]) for at in range(0, len(rows), 40)]
    return pdf(*(f"{page}\n\nPage {n} of {len(pages)}" for n, page in enumerate(pages, 1)))


def prose(text: str) -> list[str]:
    return [" ".join(part.split()) for part in text.strip().split("\n\n")]


def card_spending() -> Job:
    rng = Random(401)
    shops = {
        "ALDI 0412": (14, 95), "SHELL OIL 5731": (28, 62), "CVS PHARMACY": (5, 40), "STARBUCKS 2209": (4, 12),
        "HOME DEPOT": (9, 130), "AMAZON MKTPLACE": (8, 80), "CHIPOTLE 118": (11, 34), "ALDI 0877": (14, 95),
    }  # fmt: skip
    rows = []
    for day in days(rng, date(2025, 1, 1), 181, 210):
        shop = rng.choice(list(shops))
        rows.append((day, shop, round(rng.uniform(*shops[shop]), 2)))
    total = sum(cost for day, shop, cost in rows if shop.startswith("ALDI") and day.month == 4)
    entries = [(day, shop, f"-{cost:.2f}") for day, shop, cost in rows]
    entries += [(date(2025, month, 25), "PAYROLL NORTHSIDE SCHOOLS", "2840.00") for month in range(1, 7)]
    files: Files = {
        "checking_jan-jun_2025.csv": table([("Date", "Description", "Amount"), *sorted(entries)]),
        "savings goals.txt": "New sofa by autumn\nThree months of expenses put aside\n",
    }
    return Job("card-spending", files, ["How much did we spend at Aldi in April?"], says=[number(total)])


def choir_dues() -> Job:
    rng = Random(402)
    names = people(rng, 54)
    unpaid = rng.sample(names, 6)
    rows: list[Row] = [("Name", "Voice", "Joined", "Dues paid", "Paid on")]
    for name in names:
        paid = ("No", None) if name in unpaid else ("Yes", date(2025, 9, rng.randint(1, 30)))
        rows.append((name, rng.choice(["Soprano", "Alto", "Tenor", "Bass"]), rng.randint(2009, 2025), *paid))
    files: Files = {
        "Choir members.xlsx": workbook(Members=rows),
        "Autumn programme.docx": word("Autumn programme", "Faure, Requiem", "Rutter, For the Beauty of the Earth"),
    }
    return Job(
        "choir-dues",
        files,
        ["Who in the choir still hasn't paid their dues? I just need the names."],
        says=[surname(name) for name in unpaid],
        omits=[surname(name) for name in names if name not in unpaid],
    )


def longest_run() -> Job:
    rng = Random(403)
    rows = []
    for day in days(rng, date(2024, 1, 1), 366, 165):
        kind, low, high, pace = rng.choice([("Run", 4, 22, 5.8)] * 3 + [("Ride", 12, 60, 2.5), ("Walk", 2, 9, 12)])
        km = round(rng.triangular(low, high, low + 2), 2)
        rows.append((day, kind, km, round(km * pace * rng.uniform(0.93, 1.07)), rng.randint(105, 168)))
    best = max((row for row in rows if row[1] == "Run"), key=lambda row: row[2])
    files = {"activities.csv": table([("Date", "Activity Type", "Distance (km)", "Minutes", "Avg HR"), *rows])}
    return Job(
        "longest-run",
        files,
        ["I exported everything from my watch. What was my longest run, in km, and what day was it?"],
        says=[f"{number(best[2])}|{number(round(best[2], 1))}", on(best[0])],
    )


def server_errors() -> Job:
    rng = Random(404)
    risks = {"/": 0.0, "/api/cart": 0.06, "/api/checkout": 0.1, "/api/search": 0.24, "/login": 0.03, "/products": 0.02}
    moment, out = datetime(2025, 5, 13, 6), []
    failed: Counter[str] = Counter()
    for _ in range(620):
        moment += timedelta(seconds=rng.randint(2, 150))
        path = rng.choice(list(risks))
        status = 500 if rng.random() < risks[path] else rng.choice([200] * 10 + [304, 404])
        failed[path] += status == 500
        client = f"198.51.100.{rng.randint(2, 250)}"
        stamp = f"{moment:%d/%b/%Y:%H:%M:%S} +0000"
        out.append(f'{client} - - [{stamp}] "GET {path} HTTP/1.1" {status} {rng.randint(180, 9000)}\n')
    path, count = failed.most_common(1)[0]
    files = {"logs/access.log": "".join(out), "README.md": "# Shop front\n\nnginx writes its log to logs/.\n"}
    return Job(
        "server-errors",
        files,
        ["which endpoint returned the most 500s in the access log, and how many?"],
        says=[path, number(count)],
    )


def billable_hours() -> Job:
    rng = Random(405)
    rates = {"Bellweather Books": 55, "Kestrel Outdoor": 70, "Marlow Dental": 65, "Tidewater Trust": 45}
    tasks = ["Layout", "Logo drafts", "Call", "Revisions", "Photo editing", "Print proofs"]
    rows = [
        (day, rng.choice(list(rates)), rng.choice(tasks), rng.randint(1, 10) / 2)
        for day in days(rng, date(2025, 8, 1), 92, 115)
    ]
    hours = sum(row[3] for row in rows if row[1] == "Kestrel Outdoor" and row[0].month == 9)
    book = workbook(
        Hours=[("Date", "Client", "Task", "Hours"), *rows], Rates=[("Client", "Hourly rate (GBP)"), *rates.items()]
    )
    return Job(
        "billable-hours",
        {"time tracking 2025.xlsx": book},
        ["How much should I bill Kestrel for September? My hours and rates are both in the spreadsheet, no VAT."],
        says=[number(hours * rates["Kestrel Outdoor"])],
    )


def fuel_costs() -> Job:
    rng = Random(406)
    rows: list[Row] = [("Datum", "Tankstelle", "Kilometerstand", "Liter", "Betrag (EUR)")]
    day, km, total = date(2023, 6, 3), 48210, 0.0
    while day < date(2025, 5, 1):
        litres = round(rng.uniform(28, 46), 2)
        cost = round(litres * rng.uniform(1.66, 1.89), 2)
        total += cost * (day.year == 2024)
        figures = [f"{value:.2f}".replace(".", ",") for value in (litres, cost)]
        rows.append((f"{day:%d.%m.%Y}", rng.choice(["Aral", "Esso", "Jet", "Star"]), km, *figures))
        day, km = day + timedelta(rng.randint(7, 15)), km + round(litres * 15.4)
    whole, cents = f"{total:.2f}".split(".")
    return Job(
        "fuel-costs",
        {"Tankbuch.csv": table(rows, ";"), "Werkstatt.txt": "Nächster TÜV: März 2026\nWinterreifen liegen im Keller\n"},
        ["Wie viel habe ich 2024 insgesamt fürs Tanken ausgegeben?"],
        says=[rf"(?<!\d){whole[:-3]}[.\s']?{whole[-3:]}[.,]{cents.rstrip('0')}0*(?!\d)"],
    )


def consent_forms() -> Job:
    rng = Random(407)
    pupils = sorted(people(rng, 44))
    missing = rng.sample(pupils, 7)
    returned = rng.sample([name for name in pupils if name not in missing], 37)
    stamps = days(rng, date(2025, 3, 3), 12, 37)
    answers = [(day, name, f"07700 900{rng.randint(100, 999)}") for day, name in zip(stamps, returned, strict=False)]
    files: Files = {
        "Year 5 list.xlsx": workbook(Pupils=[("Pupil", "Class"), *((n, rng.choice(["5A", "5B"])) for n in pupils)]),
        "Museum trip consent (responses).csv": table([("Submitted", "Child's name", "Emergency phone"), *answers]),
    }
    prompt = (
        "Can you check the Year 5 list against the consent form responses? "
        "Put the kids I don't have a form for yet in chase.txt, one per line."
    )
    return Job("consent-forms", files, [prompt], writes={"chase.txt": only(missing, pupils)})


LEASE = """
Parties. This lease is made between Harrow Lane Properties LLC (the Landlord) and Nora Delaney (the Tenant) for
Apartment 3C at 218 Harrow Lane, together with one storage cage in the basement (the Premises).

Term. The lease begins on 1 August 2024 and runs for twelve months. After that it continues from month to month on the
same conditions until either party ends it in the manner set out in this lease.

Rent. The rent is $1,460 a month, due in advance on the first day of each month by bank transfer. A part month is
charged by the day. The Tenant may not set off any claim against the rent unless the law allows it.

Late payment. Rent that has not arrived by the fifth day of the month carries a charge of $55. A payment returned by
the bank carries a charge of $30. Accepting a late payment does not change the due date of later payments.

Security deposit. The Tenant has paid a deposit of $1,900, which is held in a separate account. The Landlord will
return it within 21 days after the keys are handed back, with an itemized list of any deductions.

Utilities. The Landlord pays for water, sewer and trash collection. The Tenant pays for electricity, gas and internet
and must keep the accounts open until the last day of the tenancy.

Use. The Premises are to be used as a private home. Office work that brings no customers or deliveries of stock to the
building is allowed. The Tenant must observe all laws and the house rules posted in the lobby.

Guests. A guest may stay for up to 14 nights in any six months. A longer stay needs the written consent of the
Landlord, who may ask the guest to apply as an additional occupant.

Subletting. The Tenant may not assign this lease or let any part of the Premises, including through short-stay
websites, without written consent. Consent given once does not cover any later arrangement.

Quiet hours. Between 10 pm and 7 am no music, appliance or other noise may be audible in a neighboring apartment.
Deliveries of furniture must be booked with the building manager so that the elevator can be padded.

Repairs. The Landlord maintains the structure, plumbing, wiring, heating and supplied appliances. The Tenant must
report faults promptly and pays for damage caused by misuse, including drains blocked by grease or wipes.

Alterations. The Tenant may hang pictures on small hooks. Painting, wallpaper, shelving, new locks and satellite dishes
need written consent, and the Landlord may require that they be removed at the end of the tenancy.

Entry. The Landlord may enter on 24 hours' notice to inspect, repair or show the Premises between 9 am and 6 pm. No
notice is needed in an emergency such as fire, flooding or a smell of gas.

Smoking. Smoking and vaping are not allowed in the Premises, on balconies or in the common areas. The Tenant pays the
cost of removing smoke stains and odors.

Animals. Up to two cats, or one dog of under 40 pounds, may be kept once registered with the office. For each animal
the Tenant pays a one-time fee of ${fee} and an additional ${monthly} a month. Assistance animals are exempt.

Parking. A space in the rear lot may be rented for $85 a month, subject to availability. Vehicles must be insured and
roadworthy. Bicycles belong in the rack and may not be left in the hallways.

Keys. The Tenant has received two door keys, one mailbox key and two entry fobs. A replacement costs $20 for a key and
$45 for a fob. A lost fob must be reported at once so that it can be disabled.

Insurance. The Landlord's insurance does not cover the Tenant's belongings. The Tenant must hold renter's insurance
with liability cover of at least $100,000 and show proof of it on request.

Safety. The Tenant must test the smoke and carbon monoxide alarms monthly and may not disable them. Grills, fuel
heaters and flammable liquids may not be kept in the Premises or in the storage cage.

Damp and pests. The Tenant must air the rooms, use the bathroom fan and store food in closed containers. The Landlord
arranges treatment for mold or pests, and the Tenant must give access for that purpose.

Absence. The Tenant must tell the Landlord of any absence of more than three weeks, and in winter must leave the
heating set to at least 55 degrees to protect the pipes.

Ending the lease. After the first twelve months either party may end the lease by giving 60 days' written notice.
Leaving earlier requires payment of two months' rent unless a suitable new tenant is found.

Moving out. The Premises must be left empty and clean, fair wear and tear excepted. Both parties will be invited to a
final inspection, at which the condition is compared with the attached schedule.

Casualty. If fire or another event makes the Premises unfit to live in, rent stops until they are repaired. If repairs
would take more than three months, either party may end the lease.

Entire agreement. This document and its schedule are the whole agreement. Changes must be in writing and signed by both
parties. If a court finds one clause invalid, the others remain in force.
"""


def lease_question() -> Job:
    rng = Random(408)
    fee, monthly = 275, 35
    clauses = [f"{n}. {text}" for n, text in enumerate(prose(LEASE.format(fee=fee, monthly=monthly)), 1)]
    states = ["good, no marks", "light wear in keeping with age", "newly renewed", "small scuffs, photographed"]
    schedule = [
        f"{room}, {part}: {rng.choice(states)}."
        for room in ["Hall", "Living room", "Kitchen", "Bedroom", "Study", "Bathroom"]
        for part in ["walls", "ceiling", "floor", "door", "window", "light fittings", "outlets", "radiator"]
    ]
    files: Files = {
        "Lease signed.pdf": paged("RESIDENTIAL LEASE", [*clauses, "SCHEDULE OF CONDITION", *schedule]),
        "Welcome letter.pdf": pdf("Welcome to Harrow Lane!\nThe office is open on weekdays from 9 to 5."),
        "meter photo.jpg": blob("meter"),
    }
    prompt = "I'm thinking of getting a cat. Does my lease allow it, and what would I have to pay?"
    return Job("lease-question", files, [prompt], says=[number(fee), number(monthly)])


HANDBOOK = """
Welcome: This handbook explains how we work at Penrose & Dale. It applies to everyone on our payroll, whether full time
or part time. Where it differs from your contract, your contract takes priority.

Probation: New colleagues serve a probation of six months. You will have a review at the halfway point and another at
the end, after which we will confirm your appointment in writing.

Working hours: The standard week is 37.5 hours. You may start and finish when it suits your team, provided that you are
available between 10 am and 3 pm and take a proper break for lunch.

Working from home: You may work from home on two days a week. You need a safe place to work and a reliable connection,
and client papers must be locked away when you are not using them.

Pay: Salaries are paid on the last working day of the month and are reviewed each October. Payslips are in the staff
portal. Tell payroll about a change of bank account by the middle of the month.

Overtime: Extra hours must be agreed beforehand. They are normally given back as time off within the same quarter, and
are paid only where a director has approved it.

Pension: You are enrolled in the pension scheme after three months. The firm pays in 6 per cent of your salary and you
pay at least 4 per cent. You may opt out through the provider.

Annual leave: Full-time staff have 26 days of leave plus public holidays, and part-time staff have the same in
proportion. The leave year is the calendar year. Book at least two weeks ahead through the portal.

Untaken leave: We want you to use your leave in the year in which you earn it. Up to {count} days may be carried into
the following year, and they lapse if they have not been taken by {deadline}. We do not pay for lapsed days.

Sickness: Ring your manager before 9.30 am on the first day. You can certify a short absence yourself, and need a
doctor's note after a week. Company sick pay runs for up to twelve weeks in a year.

Family leave: Maternity, adoption and shared parental leave are paid in full for eighteen weeks. Partners have four
weeks on full pay. Time off for antenatal appointments is paid.

Compassionate leave: On the death of a close relative you may take up to ten days with pay. Your manager can agree to
more where you have to travel or settle an estate.

Travel: Go by standard-class rail where it is practical. Mileage in your own car is paid at 45p a mile. Hotels should
cost no more than 140 pounds a night, including breakfast.

Expenses: Claims must be made within two months, with a receipt for each item. We do not repay fines, alcohol or the
cost of your ordinary journey to work.

Training: Each person has a yearly budget of 900 pounds for courses and books. We also pay for one professional
membership and give study leave before approved examinations.

Equipment: Laptops and phones remain the property of the firm. Install updates when prompted, use the password manager
and report any loss on the day that you notice it.

Confidentiality: Client matters must not be discussed outside the firm or in public places. This duty continues after
you leave. Send personal data only through the secure client portal.

Gifts: Record any gift or hospitality worth more than 40 pounds in the register. Never accept cash, or anything offered
while a tender is being decided.

Conduct: Treat colleagues, clients and suppliers with respect. Bullying and harassment are disciplinary matters, and
nobody will be treated worse for raising a concern in good faith.

Health and safety: Learn the fire exits and the names of the first aiders. Enter every accident in the book at
reception. We pay for an eye test every two years if you work at a screen.

Grievances: Try to settle a problem informally first. If that fails, write to the practice manager, who will arrange a
meeting. You may bring a colleague and may appeal against the outcome.

Leaving: After probation the notice period is two months. Return all equipment on your last day. References confirm
your job title and dates of employment only.
"""


def handbook_question() -> Job:
    count, deadline = 8, date(2026, 4, 30)
    paragraphs = ["Penrose & Dale staff handbook"]
    for n, section in enumerate(prose(HANDBOOK.format(count=count, deadline=spelled(deadline)[:-5])), 1):
        heading, body = section.split(": ", 1)
        paragraphs += [f"{n}. {heading}", body]
    files: Files = {
        "Staff Handbook v4.docx": word(*paragraphs),
        "Parking permit form.docx": word("Parking permit application", "Name:", "Registration:"),
        "Office map.png": blob("map"),
    }
    return Job(
        "handbook-question",
        files,
        ["How many holiday days can I roll over to next year, and when do I have to use them by?"],
        says=[rf"\b({count}|eight)\b", rf"{on(deadline)}|end of April"],
    )


def committee_minutes() -> Job:
    rng = Random(410)
    members = people(rng, 9)
    routine = [
        "The waiting list was reviewed and two vacant plots will be offered to the next in line.",
        "Members are reminded to lock the main gate when they are the last to leave.",
        "A working party will clear the brambles along the railway fence.",
        "The seed order will be placed jointly again to get the discount.",
        "There were complaints about bonfires. The rule will be put up on the notice board.",
        "Plot inspections went well, with only a few letters to be sent.",
        "The mower has been serviced and is back in the store.",
        "A delivery of wood chip is expected. Please take only your share.",
        "The leaking tap by the east path has been mended.",
    ]
    price, firm = 2340, "Ridgeway"
    special = {
        3: "The roof of the tool shed is leaking. The secretary will get quotes.",
        5: f"Shed roof: quotes have come from Coleman & Son (£2,780) and {firm} Roofing (£2,490). Decision deferred.",
        6: f"Shed roof: {firm} Roofing have revised their quote to £{price:,}. Voted 6 to 1 to accept it.",
        9: "The work on the shed roof is finished and the tools have been moved back.",
    }
    files: Files = {}
    for month in range(1, 13):
        day = date(2024, month, 8) + timedelta((1 - date(2024, month, 8).weekday()) % 7)
        items = [f"The treasurer reported a balance of £{rng.randint(3000, 6500):,}.", *rng.sample(routine, 5)]
        items[3:3] = [special[month]] if month in special else []
        head = f"Mill Field Allotments committee, {spelled(day)}\nPresent: {', '.join(rng.sample(members, 7))}\n\n"
        files[f"minutes/{day}.txt"] = head + "".join(f"{n}. {item}\n" for n, item in enumerate(items, 1))
    prompt = "At which meeting did we agree to get the shed roof done? Remind me who we picked and the price too."
    return Job("committee-minutes", files, [prompt], says=[r"\bJune?\b|2024-06|\b0?6/(20)?24", firm, number(price)])


def missing_fact() -> Job:
    files: Files = {
        "Flight confirmation.pdf": pdf(
            "Booking reference QX7L2M\nPassenger: Clara Brennan\nOut: 12 September 2025, Dublin 07:15, Lisbon 10:05\n"
            "Back: 19 September 2025, Lisbon 18:40, Dublin 21:30\nOne cabin bag included"
        ),
        "Hotel.pdf": pdf("Casa do Miradouro, Lisbon\nReservation 884120\n12 to 19 September 2025\nTotal EUR 742.00"),
        "Car hire.txt": "Pick-up 15 September, 09:00, Lisbon centre\nReturn 17 September\nVoucher CH-55201\n",
        "Packing list.txt": "Passport\nDriving licence\nSun cream\nCharger and adaptor\nWalking shoes\n",
        "Ideas.docx": word("Things to do", "Day trip to Sintra", "Tile museum", "Ferry to Cacilhas"),
    }
    absent = (
        r"\b(no|not|none|nothing|nowhere|neither|cannot|unable|without)\b[^.\n]{0,90}"
        r"(insur|policy|find|found|locate|mention|contain|includ|list|appear|there|files|folder|document)"
        r"|n['’]t\b[^.\n]{0,60}(insur|policy|find|see|locate|mention|contain|includ|appear|say|there|files|folder)"
    )
    return Job(
        "missing-fact",
        files,
        ["What's the policy number of my travel insurance for the Lisbon trip?"],
        says=[absent],
        omits=[r"policy number (for [\w ]+ )?is\W{1,4}(QX7L2M|884120|CH-55201)"],
    )


def invoice_list() -> Job:
    rng = Random(412)
    firms = ["Alder Paper Co", "Brightline Telecom", "Corvo Couriers", "Dunmore Cleaning", "Elmstead Coffee"]
    files: Files = {}
    wanted = []
    for n, day in enumerate(days(rng, date(2025, 4, 1), 91, 14), 1):
        firm, code = firms[n % 5], rng.randint(10000, 99999)
        net = rng.randint(800, 16000) * 5 / 100
        total = round(net * 1.2, 2)
        label = ["Total due", "Amount payable", "Invoice total"][n % 5 % 3]
        files[f"invoices/invoice_{n:02}.pdf"] = pdf(
            f"{firm}\n{12 + n % 5 * 9} Station Road, Leeds\n\nINVOICE\nInvoice no. {code}\nDate: {spelled(day)}\n"
            f"Bill to: Fernhill Architects\n\nGoods and services as ordered   {net:.2f}\n"
            f"VAT at 20%   {total - net:.2f}\n{label}: GBP {total:.2f}\n\nPayment within 30 days, please."
        )
        wanted.append([firm.split()[0], str(code), on(day), number(total)])
    prompt = (
        "My accountant wants a list of the invoices in the invoices folder. Please make q2_invoices.csv, here at the "
        "top level, with the supplier, invoice number, date and total including VAT for each."
    )
    return Job("invoice-list", files, [prompt], writes={"q2_invoices.csv": records(wanted)})


def applicant_sheet() -> Job:
    rng = Random(413)
    files: Files = {}
    wanted = []
    for n, name in enumerate(people(rng, 9)):
        end = f"01{rng.randint(10, 99)}"
        phone = f"(415) 555-{end}"
        contact = [f"{email(name)} | {phone}"] if n % 2 else [f"Phone: {phone}", f"Email: {email(name)}"]
        role = rng.choice(["Receptionist", "Retail assistant", "Office clerk", "Hotel front desk agent"])
        place = rng.choice(["Bayview Clinic", "Sutter Supplies", "Pacific Row", "Golden Oak Group"])
        text = [name, *contact, "Experience", f"{role}, {place}, {rng.randint(2016, 2023)} to present"]
        text += ["Greeted visitors, answered phones and kept the calendar.", "Skills", "Scheduling, billing, Excel"]
        if n % 3:
            files[f"{name.split()[1]} resume.docx"] = word(*text)
        else:
            files[f"CV_{name.replace(' ', '_')}.pdf"] = pdf("\n".join(text))
        wanted.append([rf"{surname(name)}(?!@)", re.escape(email(name)), rf"415\D*555\D*{end}"])
    prompt = (
        "These are the resumes we got for the front desk job. "
        "Could you put each person's name, email and phone number into a spreadsheet called applicants.xlsx?"
    )
    return Job("applicant-sheet", files, [prompt], writes={"applicants.xlsx": records(wanted)})


def receipts_total() -> Job:
    rng = Random(414)
    charities = ["Riverside Food Bank", "Open Shelf Literacy", "Harbor Animal Rescue", "Clean Creeks Fund"]
    files: Files = {}
    total = 0.0
    for day in days(rng, date(2024, 1, 5), 355, 13):
        charity, gift, code = rng.choice(charities), rng.choice([20, 25, 37.5, 50, 75, 120]), rng.randint(1000, 9999)
        total += gift
        sentence = rng.choice(["Thank you for your gift of ${:.2f}.", "Donation amount: ${:.2f}"]).format(gift)
        text = (
            f"{charity}\nReceipt {code}\n{day:%B} {day.day}, {day.year}\n\nDear Ms. Valdez,\n{sentence}\n"
            "No goods or services were provided in return.\nPlease keep this receipt for your tax records.\n"
        )
        stem = f"{charity.split()[0].lower()}-receipt-{code}"
        files.update({f"{stem}.txt": text} if charity.startswith("Open") else {f"{stem}.pdf": pdf(text)})
    prompt = "I'm doing my taxes. What do all these donation receipts add up to?"
    return Job("receipts-total", files, [prompt], says=[number(total)])


def photos_by_month() -> Job:
    rng = Random(415)
    files: Files = {}
    moves = {}
    for day in days(rng, date(2024, 11, 1), 120, 32):
        kind, ending = rng.choice([("IMG", "jpg")] * 5 + [("VID", "mp4")])
        name = f"{kind}_{day:%Y%m%d}_{rng.randint(8, 21):02}{rng.randrange(60):02}{rng.randrange(60):02}.{ending}"
        files[name], moves[name] = blob(name, 900), into(f"{day:%Y-%m}", name)
    prompt = "Sort the photos and videos from my phone into a folder per month, like 2024-11. The date is in the name."
    return Job("photos-by-month", files, [prompt], moves=moves)


def payslip_names() -> Job:
    rng = Random(416)
    files: Files = {}
    moves = {}
    for n in range(10):
        year, month = divmod(2024 * 12 + 7 + n, 12)
        gross = 2650 + rng.randint(0, 14) * 22.5
        name = f"document_{rng.randint(100000, 999999)}.pdf"
        files[name] = pdf(
            f"Larkfield Logistics Ltd\nPAYSLIP\n\nEmployee: Kofi Atkinson\nStaff no. 4471\n"
            f"Pay period: {calendar.month_name[month + 1]} {year}\n\nGross pay {gross:.2f}\n"
            f"Deductions {gross * 0.24:.2f}\nNet pay {gross * 0.76:.2f}"
        )
        moves[name] = rf"[Pp]ayslip {year}-{month + 1:02}\.pdf"
    prompt = (
        "The payroll site gives my payslips useless names. "
        'Rename each one after the month it\'s for, like "Payslip 2024-08.pdf".'
    )
    return Job("payslip-names", files, [prompt], moves=moves)


def lecture_names() -> Job:
    topics = """Cells Membranes Enzymes Respiration Photosynthesis Mitosis Meiosis Genetics Evolution Viruses Immunity
    Ecology""".split()
    files: Files = {"Syllabus.pdf": pdf("BIO110 syllabus"), "my notes.txt": "Go over enzymes again before the exam\n"}
    moves = {}
    for n, topic in enumerate(topics, 1):
        kept = f"Week {n} - {topic}.pdf"
        name = "Copy of " * (n not in (2, 7, 11)) + kept
        files[name] = pdf(f"BIO110, week {n}\n{topic}")
        if name != kept:
            moves[name] = re.escape(kept)
    prompt = 'a bunch of my lecture slides have "Copy of" at the start of the name, can you get rid of that bit'
    return Job("lecture-names", files, [prompt], moves=moves)


def scans_by_subject() -> Job:
    letters = {
        "Car": [
            "Westgate Motors\nService invoice, Toyota Yaris\nOil, filter and front brake pads\nTotal 284.60",
            "MOT test certificate\nToyota Yaris, 61,204 miles\nResult: pass\nAdvisory: rear tyre wearing",
            "Shield Direct\nCertificate of motor insurance\nToyota Yaris\nComprehensive cover for twelve months",
            "Quickgrip Tyres\nTwo tyres supplied and fitted, wheels aligned\nTotal 171.00",
            "Vehicle tax reminder\nThe tax on your vehicle runs out on 31 May.",
        ],
        "Health": [
            "Oakfield Surgery\nYour blood test results are within the normal range.",
            "Bright Dental\nTreatment plan: check-up, X-ray and one filling\nEstimate 145.00",
            "St Anne's Hospital\nYour physiotherapy appointment is on 6 March at 10:20.",
            "Clearview Opticians\nSpectacle prescription\nRight -1.25, left -1.50",
        ],
        "House": [
            "Northern Building Society\nAnnual mortgage statement for 14 Ash Grove\nBalance 118,420.00",
            "Warmwell Heating\nBoiler service record, 14 Ash Grove\nNo faults found",
            "Council tax bill\nProperty: 14 Ash Grove, band C\nTen instalments of 168.00",
            "Topline Roofing\nQuote to replace the gutters at 14 Ash Grove\nTotal 690.00",
            "Valley Water\nWater and sewerage bill for 14 Ash Grove\nAmount due 212.35",
        ],
    }
    pile = [(folder, text) for folder, texts in letters.items() for text in texts]
    Random(418).shuffle(pile)
    files = {f"Scan{n:04}.pdf": pdf(text) for n, (_, text) in enumerate(pile, 31)}
    moves = {name: into(folder, name) for name, (folder, _) in zip(files, pile, strict=False)}
    prompt = (
        "I scanned a pile of paperwork. Have a look at what each one is and file it under Car, Health or House. "
        "The file names can stay as they are."
    )
    return Job("scans-by-subject", files, [prompt], moves=moves)


def downloads_tidy() -> Job:
    groups = {
        "Pictures": ["beach.jpg", "IMG_4471.JPG", "logo-final.png", "Screenshot 2025-02-11.png", "cat.gif", "me.jpeg"],
        "Documents": ["boarding pass.pdf", "menu.pdf", "blender manual.pdf", "cover letter.docx", "wifi help.txt"],
        "Music": ["track01.mp3", "wedding song.mp3", "piano practice.wav", "lullaby.flac"],
        "Installers": ["ZoomInstaller.exe", "vlc-3.0.21-win64.exe", "printer-driver.msi", "Firefox Setup.exe"],
    }
    files: Files = {}
    moves = {}
    for folder, names in groups.items():
        for name in names:
            stem, ending = name.rsplit(".", 1)
            readable: Files = {"pdf": pdf(stem), "docx": word(stem), "txt": "Restart the router and wait a minute.\n"}
            files[name], moves[name] = readable.get(ending, blob(name, 1500)), into(folder, name)
    prompt = "My downloads are a mess. Tidy everything into Pictures, Documents, Music and Installers please."
    return Job("downloads-tidy", files, [prompt], moves=moves)


def duplicate_copies() -> Job:
    rng = Random(420)
    stems = ["Bank letter", "Gym contract", "School calendar", "Train ticket", "Sofa warranty", "Vet bill", "Bin days"]
    files: Files = {f"{stem}.pdf": pdf(f"{stem}\nReference {rng.randint(10000, 99999)}") for stem in stems}
    files.update({f"DSC_{n}.jpg": blob(f"DSC_{n}", rng.randint(900, 3000)) for n in range(2201, 2210)})
    copies = {}
    for n, name in enumerate(rng.sample(list(files), 6)):
        stem, ending = name.rsplit(".", 1)
        for mark in [[" (1)"], [" - Copy"], [" (1)", " (2)"]][n % 3]:
            copies[f"{stem}{mark}.{ending}"] = files[name]
    prompt = "I've ended up with some files two or three times over. Delete the duplicates and keep the originals."
    return Job("duplicate-copies", files | copies, [prompt], removes=list(copies))


def archive_old() -> Job:
    rng = Random(421)
    stems = """agenda, price list, staff rota, fire drill, supplier notes, window display, stock count, holiday cover,
    flyer text, phone list, opening hours, returns policy, till instructions, delivery slots, party plan, wish list,
    insurance notes, shelf labels""".split(",")
    files: Files = {}
    ages = {}
    for n, stem in enumerate(stem.strip() for stem in stems):
        name = stem + [".docx", ".txt", ".pdf"][n % 3]
        files[name] = [word(stem.title()), stem.title() + "\n", pdf(stem.title())][n % 3]
        ages[name] = rng.randint(420, 1300) if rng.random() < 0.45 else rng.randint(1, 290)
    moves = {name: into("Old", name) for name, age in ages.items() if age > 365}
    prompt = "Move anything that hasn't been changed in over a year into a folder called Old."
    return Job("archive-old", files, [prompt], moves=moves, ages=ages)


def letter_update() -> Job:
    old, new = "Birchwood Library", "Eastgate Museum"
    text = [
        "Dear Hiring Manager,",
        f"I am writing to apply for the post of Visitor Assistant at {old}.",
        "For the past three years I have worked in a busy bookshop, where I run the events calendar.",
        f"I have been a regular visitor to {old} since childhood and would be proud to join its team.",
        "I am available to start on 3 March and can work at weekends.",
        f"Thank you for considering my application to {old}.",
        "Yours faithfully,",
        "Imogen Rahman",
    ]
    kept = [re.escape(p.replace(old, new)).replace(r"3\ March", on(date(2025, 6, 16))) for p in text]
    files: Files = {"Cover letter.docx": word(*text), "CV.docx": word("Imogen Rahman", "Bookseller, 2022 to present")}
    prompt = (
        f"In my cover letter, change {old} to {new} everywhere and make the start date 16 June. "
        "Just save over the same file."
    )
    return Job("letter-update", files, [prompt], writes={"Cover letter.docx": has(*kept, lacks=["Birchwood", "March"])})


def config_change() -> Job:
    def settings(port: int, level: str, database: str) -> dict[str, object]:
        return {
            "server": {"host": "localhost", "port": port, "workers": 2},
            "database": {"name": database, "port": 5432, "pool": 10},
            "logging": {"level": level, "file": "logs/app.log"},
            "features": {"signup": True, "exports": False},
        }

    def is_right(text: str) -> bool:
        try:
            return bool(json.loads(text.lower()) == settings(8081, "debug", "notes_dev"))
        except ValueError:
            return False

    files = {
        "config/development.json": json.dumps(settings(3000, "info", "notes_dev"), indent=2) + "\n",
        "config/production.json": json.dumps(settings(443, "warn", "notes"), indent=2) + "\n",
        "src/index.js": "const config = require(`../config/${process.env.NODE_ENV}.json`);\nconsole.log(config);\n",
        "package.json": json.dumps({"name": "notes", "version": "0.4.1", "main": "src/index.js"}, indent=2) + "\n",
        "README.md": "# notes\n\nSettings for each environment are in config/.\n",
    }
    prompt = "In the dev config, put the server on port 8081 and turn the log level up to debug."
    return Job("config-change", files, [prompt], writes={"config/development.json": is_right})


def merge_exports() -> Job:
    rng = Random(424)
    files: Files = {}
    wanted = []
    for month in range(5, 9):
        rows: list[Row] = [("Booking", "Date", "Hirer", "Room", "Fee")]
        for day in days(rng, date(2025, month, 1), 30, rng.randint(18, 28)):
            code, fee = f"B{3100 + len(wanted)}", rng.choice([18, 24.5, 36, 52.5, 90])
            hirer = rng.choice(["Yoga", "Scouts", "Bridge club", "Toddler group", "Private party"])
            room = rng.choice(["Main hall", "Annexe", "Kitchen"])
            rows.append((code, day, hirer, room, f"{fee:.2f}"))
            wanted.append([code, on(day), hirer, room, number(fee)])
        files[f"bookings_{calendar.month_name[month].lower()}.csv"] = table(rows)
    prompt = "Combine the four monthly booking files into one, summer.csv, with the headings only once at the top."
    return Job("merge-exports", files, [prompt], writes={"summer.csv": records(wanted)})


def recipe_scaled() -> Job:
    amounts = {"lentejas": (300, "g de "), "chorizo": (150, "g de "), "zanahorias": (2, ""), "ajo": (3, "dientes de ")}
    amounts |= {"caldo": (900, "ml de "), "aceite": (40, "ml de ")}
    listed = "".join(f"- {count} {unit}{food}\n" for food, (count, unit) in amounts.items())
    files = {
        "lentejas.txt": f"Lentejas de la abuela\nPara 4 personas\n\nIngredientes\n{listed}\nPreparación\n"
        "Sofreír la verdura, añadir el resto y cocer a fuego lento hasta que estén tiernas.\n",
        "tortilla.txt": "Tortilla\nPara 4 personas\n\n- 6 huevos\n- 600 g de patatas\n- 1 cebolla\n",
        "flan.txt": "Flan\nPara 6 personas\n\n- 5 huevos\n- 500 ml de leche\n- 120 g de azúcar\n",
        "gazpacho.txt": "Gazpacho\nPara 4 personas\n\n- 1 kg de tomates\n- 1 pepino\n- 1 pimiento\n",
        "arroz con leche.txt": "Arroz con leche\nPara 4 personas\n\n- 150 g de arroz\n- 1 l de leche\n- Canela\n",
    }
    patterns = []
    for food, (count, unit) in amounts.items():
        forms = [number(count * 3)]
        if unit.startswith(("g ", "ml ")):
            forms += [number(count * 3 / 1000), rf"{count * 3 // 1000}[.,\s]{count * 3 % 1000:03}"]
        patterns.append(rf"(?m)^(?=.*{food}).*({'|'.join(forms)})")
    prompt = (
        "El domingo somos 12 a comer. Adapta las cantidades de la receta de lentejas para 12 personas "
        "y guárdala aparte como lentejas_12.txt."
    )
    return Job("recipe-scaled", files, [prompt], writes={"lentejas_12.txt": has(*patterns)})


def zip_to_send() -> Job:
    stems = ["Application form", "Bank statement June", "Bank statement July", "Employer letter", "ID", "Reference"]
    files: Files = {f"{stem}.pdf": pdf(f"{stem}\nMateo Sorensen") for stem in stems}
    files |= {"Application form draft.docx": word("Draft"), "flat 1.jpg": blob("1"), "flat 2.jpg": blob("2")}
    files["viewing notes.txt"] = "Bright kitchen, noisy road, ask about parking\n"

    def is_right(text: str) -> bool:
        names = [name.rsplit("/", 1)[-1] for name in text.splitlines() if not name.endswith("/")]
        return sorted(names) == sorted(f"{stem}.pdf" for stem in stems)

    prompt = "The letting agent wants everything as one attachment. Zip up just the PDFs as application.zip."
    return Job("zip-to-send", files, [prompt], writes={"application.zip": is_right})


def unclear_change() -> Job:
    files: Files = {
        "Price list.docx": word("Paws & Paths dog walking", "Half-hour walk: $16", "One-hour walk: $25", "Visit: $12"),
        "Clients.csv": table(
            [("Owner", "Dog"), *zip(people(Random(427), 4), ["Biscuit", "Luna", "Rex", "Pip"], strict=False)]
        ),
        "Flyer.pdf": pdf("Paws & Paths\nFriendly, insured dog walking in your neighborhood"),
        "Keys.txt": "Blue tag: Biscuit\nRed tag: Luna\n",
        "logo.png": blob("logo"),
    }
    asks = (
        r"\b(what|which|how much|could you|can you|would you|do you)\b[^?]{0,200}\?"
        r"|\b(tell me|let me know|give me|send me|provide|specify|share|need to know|need the new)\b"
        r"|(\bno\b|\bnot\b|n['’]t\b|cannot)[^.\n]{0,70}\b(new|updated) (price|rate)"
    )
    return Job("unclear-change", files, ["Update my price list with the new prices."], says=[asks, "price|rate|charge"])


def best_seller() -> Job:
    rng = Random(428)
    prices = {"Lavender candle": 14, "Cedar candle": 16, "Oat soap": 6.5, "Gift box": 32, "Wax melts": 8}
    rows = []
    sold: Counter[str] = Counter()
    for n, day in enumerate(days(rng, date(2024, 7, 1), 184, 280)):
        item = rng.choices(list(prices), [2, 3, 2, 8, 1] if day.month == 12 else [6, 3, 3, 1, 2])[0]
        count = rng.choice([1, 1, 1, 2, 2, 3, 4])
        sold[item] += count * (day.month == 12)
        rows.append((70400 + n, day, item, count, f"{prices[item]:.2f}", rng.choice(["US", "US", "CA", "GB"])))
    item, count = sold.most_common(1)[0]
    return Job(
        "best-seller",
        {"orders_2024.csv": table([("Order ID", "Sale Date", "Item", "Quantity", "Unit Price", "Ship To"), *rows])},
        ["What's my best-selling item by number of units, and how many did I sell?", "And if you only count December?"],
        says=[item, number(count)],
    )


def wedding_meals() -> Job:
    rng = Random(429)
    names = people(rng, 60)
    rows = []
    for name in names:
        reply = rng.choices(["Yes", "No", None], [8, 1, 1])[0]
        meal = rng.choice(["Beef", "Beef", "Salmon", "Salmon", "Vegetarian"]) if reply == "Yes" else None
        rows.append((name, rng.choice(["Bride", "Groom"]), reply, meal))
    wanted = [row[0] for row in rows if row[3] == "Vegetarian"]
    return Job(
        "wedding-meals",
        {"Guest list.xlsx": workbook(Guests=[("Guest", "Side", "RSVP", "Meal"), *rows])},
        [
            "How many of our wedding guests have said yes so far?",
            "Great. The caterer needs to know which of them are vegetarian, so save those names as vegetarians.txt.",
        ],
        writes={"vegetarians.txt": only(wanted, names)},
    )


def client_folders() -> Job:
    files: Files = {}
    moves = {}
    for client in ["Hartley", "Osei", "Brandt"]:
        forms = [f"{client} quote.pdf", f"{client.lower()}_garden_plan.pdf", f"Invoice - {client}.pdf"]
        forms += [f"{client} before.jpg", f"{client} after.jpg", f"plant list {client.lower()}.txt"]
        for name in forms:
            readable: Files = {"pdf": pdf(name[:-4]), "txt": f"For the {client} garden: box, salvia, allium\n"}
            files[name] = readable.get(name[-3:], blob(name))
            if client != "Brandt":
                moves[name] = into(client, name)
    files |= {"van insurance.pdf": pdf("Van insurance"), "nursery phone numbers.txt": "Greenacre 01632 960114\n"}
    prompts = ["Put all the files for the Hartley job into a folder called Hartley.", "Thanks, now the same for Osei."]
    return Job("client-folders", files, prompts, moves=moves)


def moving_quotes() -> Job:
    rng = Random(431)
    files: Files = {}
    quotes = []
    for n, firm in enumerate(["Anchor Removals", "Bluebird Movers", "Castle Van Lines", "Dovetail Moving", "Evers"], 1):
        labour, van, packing = rng.randint(52, 90) * 10, rng.randint(30, 60) * 5, rng.randint(16, 40) * 5
        code, total = f"Q-{rng.randint(2000, 9999)}", labour + van + packing
        files[f"quote {n}.pdf"] = pdf(
            f"{firm}\nQuote reference {code}\nFor: Leila Novak\nTwo-bedroom move, Elm Street to Canal Road\n\n"
            f"Crew ${labour}\nTruck and fuel ${van}\nPacking materials ${packing}\nTotal including tax ${total:,}"
        )
        quotes.append((total, firm, code))
    _, firm, code = min(quotes)
    prompts = [
        "Which of these moving quotes is the cheapest?",
        "OK, write them a short email accepting it and asking if they can do 18 October. "
        "Mention their name and the quote reference, and save it as reply.txt.",
    ]
    check = has(firm.split()[0], code[2:], on(date(2025, 10, 18)))
    return Job("moving-quotes", files, prompts, writes={"reply.txt": check})


def jobs() -> Iterator[Job]:
    for make in (
        card_spending, choir_dues, longest_run, server_errors, billable_hours, fuel_costs, consent_forms,
        lease_question, handbook_question, committee_minutes, missing_fact, invoice_list, applicant_sheet,
        receipts_total, photos_by_month, payslip_names, lecture_names, scans_by_subject, downloads_tidy,
        duplicate_copies, archive_old, letter_update, config_change, merge_exports, recipe_scaled, zip_to_send,
        unclear_change, best_seller, wedding_meals, client_folders, moving_quotes,
    ):  # fmt: skip
        yield make()
