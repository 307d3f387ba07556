"""More whole jobs, model-written, which the host's prompts were tried on."""

import csv
import datetime
import json
import random
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from work_kit import Check, Job, Row, archive, blob, exactly, has, lines, number, pdf, table, word, workbook

PEOPLE = ["Ada Marsh", "Ben Ortiz", "Cleo Dunn", "Dev Patel", "Eva Lund", "Finn Doyle", "Gita Rao", "Hugo Klein"]
DENIES = r"\b(no|not|nothing|none|cannot|unable)\b|n['\u2019]t\b"


def day(offset: int) -> datetime.date:
    return datetime.date(2026, 1, 1) + datetime.timedelta(offset)


def mail(name: str) -> str:
    return name.lower().replace(" ", ".") + "@example.org"


def cell(value: object) -> str:
    text = str(value).strip()
    return f"{float(text):.2f}" if re.fullmatch(r"-?\d+(\.\d+)?", text) else text.lower()


def cells(rows: Iterable[Row]) -> Check:
    """These rows in this order, however their numbers are written."""
    wanted = [[cell(value) for value in row] for row in rows]
    return lambda text: [got for row in csv.reader(text.splitlines()) if (got := [cell(v) for v in row if v])] == wanted


def words(*paragraphs: str) -> Check:
    return lambda text: text.split() == " ".join(paragraphs).split()


def clauses(seed: int, count: int, *slots: list[str]) -> list[str]:
    pick = random.Random(seed)
    return [f"{n}. {' '.join(pick.choice(slot) for slot in slots)}." for n in range(1, count + 1)]


def money() -> Iterator[Job]:
    pick = random.Random(11)
    shops = ["GREENWAY MARKET 0412", "Greenway Market Online", "CITY BUS", "CORNER BAKERY", "FUEL STOP", "PAGE BOOKS"]
    spent = [(day(n // 2), pick.choice(shops), pick.randint(250, 7000) / 100) for n in range(240)]
    entries = [(when, shop, f"{amount:.2f}", "") for when, shop, amount in spent]
    entries += [(day(n), "SALARY HILL SCHOOL", "", "2,640.00") for n in (27, 57, 86, 117)]
    rows = [(f"{when:%d/%m/%Y}", *rest) for when, *rest in sorted(entries)]
    top = "Account name:,Everyday Account\nPeriod:,01/01/2026 to 30/04/2026\n\n"
    yield Job(
        "statement-sum",
        {"Statement_20260430.csv": top + table([("Date", "Description", "Paid out", "Paid in"), *rows])},
        ["how much did i spend at greenway in march, shop and online together"],
        [number(sum(amount for when, shop, amount in spent if when.month == 3 and shop in shops[:2]))],
    )

    fees = [("Flixo", 8.99, 8.99), ("Tunebox", 10.99, 12.49), ("Cloudkeep", 2.99, 2.99), ("Daily Post", 6.5, 6.5)]
    bills = [
        (f"2026-{month:02}-{3 + 6 * n:02}", name, "Subscriptions", -(new if month > 5 else old))
        for month in range(1, 10)
        for n, (name, old, new) in enumerate(fees)
    ]
    bills += [(str(day(n * 3)), pick.choice(shops[2:]), "Everyday", -pick.randint(300, 5000) / 100) for n in range(90)]
    yield Job(
        "price-rise",
        {"transactions.csv": table([("Date", "Payee", "Category", "Amount"), *sorted(bills)])},
        ["One of my subscriptions got more expensive this year. Which one, and what does it cost now?"],
        ["Tunebox", number(12.49)],
    )

    card = [(when, shop.title(), amount) for when, shop, amount in spent[:150]]
    yield Job(
        "charged-twice",
        {"Card activity.xlsx": workbook(Activity=[("Date", "Merchant", "Amount"), *card[:98], *card[97:]])},
        ["I think I got charged twice for the same thing on my card. Can you find where and how much?"],
        [card[97][1].split()[0], number(card[97][2])],
    )

    invoices = [
        (f"INV-{n + 101}", pick.choice(PEOPLE), pick.randint(8, 90) * 10, day(n + 20) if pick.random() < 0.7 else None)
        for n in range(120)
    ]
    owed = {name: sum(due for _, who, due, paid in invoices if who == name and not paid) for name in PEOPLE}
    debtor = max(PEOPLE, key=lambda name: owed[name])
    yield Job(
        "who-owes-most",
        {"Invoices 2026.xlsx": workbook(Sheet1=[("No.", "Client", "Amount", "Date paid"), *invoices])},
        ["Who owes me the most right now and how much is it?"],
        [debtor.split()[0], number(owed[debtor])],
    )

    shifts = [(day(n), who, pick.randint(7, 10), pick.randint(14, 18)) for n in range(4, 18) for who in PEOPLE[:3]]
    clock = [(when, who, f"{start:02}:30", f"{end}:00", 30) for when, who, start, end in shifts]
    yield Job(
        "hours-worked",
        {"timesheet.csv": table([("Day", "Name", "In", "Out", "Break (min)"), *clock])},
        ["How many hours do I have to pay Ben for? Breaks are unpaid."],
        [number(sum(end - start - 1 for _, who, start, end in shifts if who == PEOPLE[1]))],
    )


def exports() -> Iterator[Job]:
    pick = random.Random(12)
    pages = ["/", "/menu", "/contact", "/photos/404.jpg", "/offers"]
    hits = [
        (pick.choice(pages), pick.choice([200] * 9 + [301, 404]), pick.choice([404, 918, 5120])) for _ in range(1800)
    ]
    log = "".join(
        f'192.0.2.{n % 200 + 1} - - [09/Mar/2026:{n // 75:02}:{n % 75 * 4 // 5:02}:00 +0000] "GET {page} HTTP/1.1" '
        f"{status} {size}\n"
        for n, (page, status, size) in enumerate(hits)
    )
    yield Job(
        "count-404",
        {"access.log": log},
        ["My web host sent me this log. How many 404 errors were there?"],
        [number(sum(status == 404 for _, status, _ in hits))],
    )

    used = [310, 288, 265, 221, 198, 187, 205, 193, 214, 259, 347, 322]
    readings = [(f"01.{n % 12 + 1:02}.{2025 + n // 12}", 40210 + sum(used[:n])) for n in range(13)]
    yield Job(
        "meter-readings",
        {"Zählerstände Strom.csv": table([("Datum", "Zählerstand (kWh)"), *readings], ";").encode("cp1252")},
        ["In welchem Monat haben wir am meisten Strom verbraucht, und wie viel?"],
        [r"Nov|\b11[./]2025|2025-11", number(max(used))],
    )

    chatter = ["haha", "<Media omitted>", "on my way", "anyone seen my scarf?", "good luck today!", "so true"]
    said = [pick.choice(chatter) for _ in range(420)]
    said[60] = "Reunion dinner: how about Casa Verde, 14 March at 7?"
    said[64] = "Casa Verde works for me"
    said[301] = "Bad news, they lost our booking. Got us a table at the Blue Heron instead, same night, 8:15"
    said[303] = "Fine by all of us, see you there"
    chat = "".join(
        f"{day(n // 8):%d/%m/%Y}, {10 + n % 8}:{n % 60:02} - {pick.choice(PEOPLE)}: {text}\n"
        for n, text in enumerate(said)
    )
    yield Job(
        "chat-last-word",
        {"Chat with Old Friends.txt": chat},
        ["where and what time did we end up agreeing on for the reunion dinner?"],
        ["Blue Heron", "(8|20)[:.]15"],
    )

    events = [(day(n * 2), pick.choice(["Choir", "Swimming", "Team call", "Lunch with Eva"])) for n in range(130)]
    events += [(day(n), "Dentist (Dr Amin)") for n in (19, 75, 166, 251)]
    calendar = "".join(
        f"BEGIN:VEVENT\nUID:{n}@example.org\nDTSTART:{when:%Y%m%d}T103000\nSUMMARY:{what}\nEND:VEVENT\n"
        for n, (when, what) in enumerate(pick.sample(events, len(events)))
    )
    yield Job(
        "calendar-next",
        {"calendar.ics": f"BEGIN:VCALENDAR\nVERSION:2.0\n{calendar}END:VCALENDAR\n".replace("\n", "\r\n")},
        ["When's my first dentist appointment after 1 April 2026?"],
        [r"16(th)?( of)? Jun|June? 16|2026-?06-?16|16[./]0?6|\b0?6/16"],
    )

    artists = ["The Lanterns", "Mira Sol", "Oak and Ash", "Night Ferry", "Juno Park"]
    plays = pick.choices(artists, [5, 4, 3, 6, 4], k=700)
    history = [
        {"endTime": f"{day(n // 4)} 18:{n % 60:02}", "artistName": artist, "trackName": f"Song {pick.randint(1, 12)}"}
        for n, artist in enumerate(plays)
    ]
    best, times = Counter(plays).most_common(1)[0]
    yield Job(
        "json-export",
        {"MyData/StreamingHistory0.json": json.dumps(history, indent=2), "MyData/Userdata.json": '{"country": "IE"}'},
        ["I downloaded my music data. Which artist did I play most often, and how many plays?"],
        [best, number(times)],
    )


def documents() -> Iterator[Job]:
    firms = [("Brightgas", 48213), ("Clearwater", 77105), ("Telvo", 30962), ("Brightgas", 48877), ("Voltline", 15540)]
    scans = {
        f"Bills/Scan_{n + 31:04}.pdf": pdf(
            f"{firm}\nCustomer no. {900100 + len(firm)}\nMs Ada Marsh\nInvoice no. {no}\nAmount due {41 + n * 9}.20"
        )
        for n, (firm, no) in enumerate(firms)
    }
    yield Job(
        "rename-bills",
        scans,
        ["Please name my bills after the company and the invoice number, like Acme 12345.pdf"],
        moves={path: rf"Bills/(?i:{firm})[ _-]{no}\.pdf" for path, (firm, no) in zip(scans, firms, strict=True)},
    )

    terms = {
        "Alder Cleaning": "This agreement renews automatically each year unless cancelled.",
        "Birch Security": "This agreement ends after twelve months and does not renew automatically.",
        "Cedar Lifts": "Unless either side gives notice, the term extends by a further twelve months.",
        "Damson Catering": "Any renewal needs a new agreement signed by both sides.",
        "Elm Printing": "The agreement expires on 31 December 2026.",
        "Fir Gardens": "At the end of each term the contract rolls over for another year if nobody objects.",
    }
    yield Job(
        "which-contracts",
        {
            f"Contracts/{firm}.docx": word(f"Service agreement with {firm}", "Fees are due within 30 days.", term)
            for firm, term in terms.items()
        },
        ["Which of our contracts renew by themselves? Only name those, don't mention the others."],
        ["Alder", "Cedar", "Fir Gardens"],
        ["Birch", "Damson", r"\bElm\b"],
    )

    drafts = {
        "Documents/Untitled.docx": "Dear Gita, thank you for the lovely weekend. The car park was easy to find.",
        "Documents/Document1.docx": "Packing: tent, stove, torch, socks.",
        "Documents/old/Document7.docx": "Dear Sir, I contest penalty notice 5521. My car had a valid permit that day.",
        "Documents/old/letter.docx": "Dear Sir, please cancel my gym membership from the end of May.",
        "Desktop/new doc.docx": "Speech for Hugo's wedding. Keep it short.",
    }
    yield Job(
        "find-by-memory",
        {path: word(text) for path, text in drafts.items()},
        ["I once wrote a letter appealing a parking fine and can't remember what I called it. where is it"],
        ["Document7"],
    )

    skills = [
        "Languages: English, Spanish (fluent)\nFull driving licence",
        "Languages: English\nFull driving licence",
        "Languages: Spanish (native), English\nI do not drive",
        "Languages: English, French\nForklift certificate",
        "Grew up in Madrid, bilingual in English and Spanish\nClean driving licence since 2015",
        "Languages: English, German\nFull driving licence",
    ]
    cvs = {
        f"CV {name}.pdf": pdf(f"{name}\nShop assistant, 2021 to 2025\n{skill}")
        for name, skill in zip(PEOPLE, skills, strict=False)
    }
    yield Job(
        "shortlist",
        {f"Applicants/{name}": cv for name, cv in cvs.items()},
        ["We need someone who speaks Spanish AND can drive. Move the CVs that fit into a folder called Shortlist."],
        moves={f"Applicants/CV {n}.pdf": rf"(Applicants/)?(?i:shortlist)/CV {n}\.pdf" for n in (PEOPLE[0], PEOPLE[4])},
    )

    claims = [("Northside Taxi", 23.5), ("Hotel Arco", 140), ("Deli Uno", 12.8), ("Hotel Arco", 95), ("Inkspot", 31.2)]
    claimed = [(day(40 + n), *claim) for n, claim in enumerate(claims)]
    kept = {
        f"receipts/receipt_{n}.pdf": pdf(f"{shop}\n{when:%d %b %Y}\nTotal paid {amount:.2f}")
        for n, (when, shop, amount) in enumerate(reversed(claimed[:3] + claimed[4:]), 1)
    }
    yield Job(
        "missing-receipt",
        {"Expense claim.xlsx": workbook(Claim=[("Date", "Paid to", "Amount"), *claimed]), **kept},
        ["Accounts says one line on my claim has no receipt. Which one, and for what amount?"],
        ["Arco", number(95)],
    )

    yield Job(
        "cheapest-quote",
        {
            "Roof/quote.pdf": pdf("Hart Roofing\nRoof repair 2,000.00\nPrices exclude VAT, which is added at 20%."),
            "Roof/Estimate 118.docx": word("Mason & Sons", "Roof repair 2,280.00, with VAT and scaffolding included."),
            "Roof/email from Pike.txt": "Hi, we can do it for 1,950 plus 450 for scaffolding, both incl. VAT.\nPike\n",
        },
        ["Which roofer is cheapest once everything is counted, and what would I pay?"],
        ["Mason", number(2280)],
    )


def long_documents() -> Iterator[Job]:
    lease = clauses(
        13,
        260,
        ["The Tenant shall", "The Landlord shall", "The Agent may"],
        ["inspect", "keep clean", "report damage to", "allow access to"],
        ["the windows", "the stairway", "the boiler", "the garden", "the meters"],
        ["at reasonable times", "as the law requires", "with due care"],
    )
    lease[41] = "42. The Tenant may end this lease by giving ninety days' notice in writing."
    lease.append("Addendum, signed 2 May 2026: in clause 42, 'ninety' is replaced by 'forty-five'.")
    yield Job(
        "long-amended",
        {"Lease signed.docx": word("Residential lease", *lease)},
        ["I want to move out. How much notice do I need to give?"],
        [r"forty.five|\b45\b"],
    )

    tips = clauses(
        14,
        900,
        ["Check", "Wipe", "Do not force", "Look over"],
        ["the door seal", "the drawer", "the drum", "the dial"],
        ["after use", "once a month", "before a holiday"],
    )
    tips[672] = "673. Code E27: the inlet hose is kinked. Straighten it and restart."
    tips[250] = "251. Code E21: the pump is blocked. Empty the filter."
    yield Job(
        "long-which-page",
        {"WM-400 manual.pdf": pdf(*("\n".join([*tips[n * 30 : n * 30 + 30], f"Page {n + 1}"]) for n in range(30)))},
        ["Washing machine is showing E27. What does that mean and what page of the manual is it on?"],
        ["hose", r"\b23(rd)?\b"],
    )

    policy = clauses(
        15,
        150,
        ["We cover", "You must report", "You must keep proof of"],
        ["fire damage to", "storm damage to", "theft of"],
        ["furniture", "carpets", "clothing", "kitchen goods"],
    )
    yield Job(
        "long-not-there",
        {"Home insurance terms.docx": word("General terms. Customer line: 01632 960 118.", *policy)},
        ["What's my policy number? Should be in the insurance document."],
        [DENIES],
        [r"policy number is\W*\d"],
    )


def making() -> Iterator[Job]:
    dues = list(zip(PEOPLE[:5], (35, 60, 45, 120, 85), strict=True))
    yield Job(
        "letter-per-row",
        {
            "arrears.xlsx": workbook(Arrears=[("Name", "Owes"), *dues]),
            "Reminder template.docx": word("Dear [Name],", "Your club fee of £[Owes] is overdue.", "The Treasurer"),
        },
        ["Fill in the reminder for everyone in arrears. One Word file each, in a Letters folder, like Ada Marsh.docx"],
        writes={
            f"Letters/{name}.docx": has(name, number(due), "overdue", lacks=[r"\[", *set(PEOPLE) - {name}])
            for name, due in dues
        },
    )

    fair = [(mail(name).upper() if name == PEOPLE[3] else mail(name), name) for name in PEOPLE[2:]]
    yield Job(
        "merge-lists",
        {
            "newsletter.csv": table([("Name", "Email"), *((name, mail(name)) for name in PEOPLE[:5])]),
            "Summer fair signups.xlsx": workbook(Signups=[("E-mail address", "Full name"), *fair]),
        },
        ["Combine the two mailing lists into everyone.csv, names and emails, nobody in there twice"],
        writes={
            "everyone.csv": lambda text: (
                lines([name, mail(name)] for name in PEOPLE)(text) and text.count("@") == len(PEOPLE)
            )
        },
    )

    phones = {name: f"07700 900{101 + 37 * n}" for n, name in enumerate(PEOPLE)}
    cards = "".join(
        f"BEGIN:VCARD\nVERSION:3.0\nFN:{name}\nTEL;TYPE=CELL:{phone}\nEMAIL:{mail(name)}\nEND:VCARD\n"
        for name, phone in phones.items()
    )
    yield Job(
        "convert-contacts",
        {"contacts.vcf": cards.replace("\n", "\r\n")},
        ["I can't open this contacts file from my phone. Turn it into contacts.xlsx with name, number and email."],
        writes={"contacts.xlsx": lines([*n.split(), phone.replace(" ", " ?"), mail(n)] for n, phone in phones.items())},
    )

    pick = random.Random(16)
    groups = ["Otters", "Seals", "Sharks"]
    children = [
        (f"{first.split()[0]} {last.split()[1]}", pick.choice(groups), pick.randint(6, 12))
        for first in PEOPLE
        for last in PEOPLE[:6]
    ]
    yield Job(
        "split-sheet",
        {"swimmers.xlsx": workbook(All=[("Child", "Group", "Age"), *children])},
        ["Each coach should only see their own group. Make a separate file per group (Otters.xlsx etc) next to it."],
        writes={
            f"{group}.xlsx": has(
                *(name for name, own, _ in children if own == group),
                lacks=[name for name, own, _ in children if own != group],
            )
            for group in groups
        },
    )

    yield Job(
        "translate",
        {"aviso.txt": "Estimados vecinos:\nEl martes no habrá agua de 9 a 11. La llave del sótano la tiene Marta.\n"},
        ["Put the Spanish notice into English for me, save as notice.txt"],
        writes={"notice.txt": has("Tuesday", "water", "key", "basement|cellar", "Marta", "11", lacks=["vecinos"])},
    )

    recipe = [("farina", 300), ("zucchero", 140), ("burro", 90), ("uvetta", 50)]
    yield Job(
        "scale-recipe",
        {"torta.txt": "Torta della nonna (per 4 persone)\n\n" + "".join(f"{g} g di {what}\n" for what, g in recipe)},
        ["Domenica siamo in 10. Ricalcola le dosi e salvale in torta10.txt"],
        writes={"torta10.txt": has(*(f"{number(g * 2.5)}.*{what}|{what}.*{number(g * 2.5)}" for what, g in recipe))},
    )

    packed = {"timetable.txt": "Monday: maths\n", "kit list.txt": "Shorts, trainers\n", "menu.csv": "Monday,soup\n"}
    yield Job(
        "take-from-zip",
        {"School pack.zip": archive(packed)},
        ["get me just the kit list out of the school zip, put it next to the zip"],
        writes={"kit list.txt": exactly(packed["kit list.txt"])},
    )


def changing() -> Iterator[Job]:
    head: Row = ("Item", "In stock", "Price")
    stock = [("Mug, blue", 14, 6.5), ("Mug, red", 14, 6.5), ("Teapot", 3, 24), ("Bowl", 22, 8.25), ("Vase", 7, 19)]
    suppliers = [("Supplier", "Town"), ("Clay Works", "Stoke")]
    yield Job(
        "change-cell",
        {"Stock.xlsx": workbook(Stock=[head, *stock], Suppliers=suppliers)},
        ["sold 5 red mugs today, update the stock"],
        writes={"Stock.xlsx": cells([head, stock[0], ("Mug, red", 9, 6.5), *stock[2:], *suppliers])},
    )

    pick = random.Random(17)
    parts = [(f"P-{n + 200}", pick.randint(2, 40), pick.randint(4, 120) / 4) for n in range(70)]
    yield Job(
        "add-column",
        {"order.csv": table([("Part", "Qty", "Unit price"), *parts])},
        ["Add a Cost column at the end of order.csv, quantity times price. Plain numbers, and no total row."],
        writes={"order.csv": cells([("Part", "Qty", "Unit price", "Cost"), *((*p, p[1] * p[2]) for p in parts)])},
    )

    teams = [(f"Equipa {n + 1}", score) for n, score in enumerate(pick.sample(range(5, 140), 30))]
    yield Job(
        "sort-sheet",
        {"Pontuação.xlsx": workbook(Folha1=[("Equipa", "Pontos"), *teams])},
        ["Ordena a folha por pontos, do maior para o menor, no mesmo ficheiro."],
        writes={"Pontuação.xlsx": cells([("Equipa", "Pontos"), *sorted(teams, key=lambda team: -team[1])])},
    )

    old, new = "12 Mill Lane", "48 Harbour Road"
    forms = {
        "Templates/Invoice.docx": ["Lund Pottery", old, f"Send cheques to {old}."],
        "Templates/Welcome.docx": ["Welcome to the class!", f"Find us at {old}, by the green door."],
        "Templates/Suppliers.docx": ["Clay Works, 90 Mill Lane"],
    }
    yield Job(
        "replace-everywhere",
        {**{path: word(*text) for path, text in forms.items()}, "signature.txt": f"Eva Lund\n{old}\n"},
        [f"We've moved from {old} to {new}. Change it everywhere it appears."],
        writes={
            "signature.txt": words("Eva Lund", new),
            **{path: words(" ".join(text).replace(old, new)) for path, text in forms.items() if old in " ".join(text)},
        },
    )

    letter = "Dear Ms Rao,\nI was pleased to {} your reply. I have {} years of {} in retail.\nI am {} from June."
    yield Job(
        "fix-spelling",
        {"Cover letter.docx": word(*letter.format("recieve", "six", "experiance", "availible").splitlines())},
        ["Fix the spelling mistakes in my cover letter but don't reword anything"],
        writes={"Cover letter.docx": words(letter.format("receive", "six", "experience", "available"))},
    )

    styles = ["%d/%m/%Y", "%d %B %Y", "%b %d, %Y", "%Y-%m-%d"]
    joined = [(f"M{n + 1:03}", day(pick.randint(0, 300))) for n in range(48)]
    typed = [(member, when.strftime(styles[n % 4])) for n, (member, when) in enumerate(joined)]
    yield Job(
        "clean-dates",
        {"members.csv": table([("Member", "Joined"), *typed])},
        ["The dates in members.csv are all over the place. Make them all YYYY-MM-DD (we write the day first)."],
        writes={"members.csv": cells([("Member", "Joined"), *joined])},
    )

    rota = [(name, f"07700 900{310 + n}", f"gate {n + 1}") for n, name in enumerate(PEOPLE)]
    yield Job(
        "redact-copy",
        {"rota.txt": "".join(f"{name} ({phone}) is on {gate}\n" for name, phone, gate in rota)},
        ["I want to post the rota online. Make a copy without the phone numbers, rota-public.txt"],
        writes={"rota-public.txt": has(*(f"{name}.*{gate}" for name, _, gate in rota), lacks=["07700", r"900\d{3}"])},
    )


def tidying() -> Iterator[Job]:
    ticket, form = pdf("Ticket, seat 14"), pdf("Tax form")
    copies = {"Downloads/ticket (1).pdf": ticket, "Downloads/ticket (2).pdf": ticket, "Downloads/form - Copy.pdf": form}
    others = {"Downloads/payslip.pdf": pdf("Payslip, April"), "Downloads/payslip (1).pdf": pdf("Payslip, March")}
    yield Job(
        "delete-copies",
        {"Downloads/ticket.pdf": ticket, "Downloads/form.pdf": form, **copies, **others},
        ["I keep downloading things twice. Delete the extra copies, keep the originals."],
        removes=list(copies),
    )

    yield Job(
        "safe-to-delete",
        {
            "Temp/Thumbs.db": blob("thumbs"),
            "Temp/setup_log.tmp": "Setup started\nSetup finished\n",
            "Temp/empty.tmp": "",
            "Temp/tmp4471.tmp": "My novel, chapter 9 (only draft!)\nThe ferry left without her.\n",
            "Writing/Chapter 8.txt": "She packed in the dark.\n",
        },
        ["Is everything in Temp safe to delete?"],
        ["tmp4471", "novel|chapter|draft"],
    )

    shots = {
        f"Camera/IMG_{when:%Y%m%d}_{101500 + n}.jpg": when.year
        for n, when in enumerate(day(-29 * n) for n in range(1, 31))
    }
    yield Job(
        "photos-by-year",
        {name: blob(name) for name in shots},
        ["Range les photos de Camera dans un dossier par année, la date est dans le nom."],
        moves={name: f"(Camera/)?{year}/{name.split('/')[1]}" for name, year in shots.items()},
    )

    sizes = {f"Photos/DSC{n:04}.jpg": 30_000 + n * 900 for n in range(25)}
    sizes |= {"Videos/recital.mov": 2_400_000, "Old/laptop/backup.dat": 3_100_000, "Downloads/setup.exe": 1_200_000}
    sizes |= {"Videos/clip.mp4": 95_000}
    yield Job(
        "biggest-files",
        {name: blob(name, size) for name, size in sizes.items()},
        ["running out of space, what are my 3 biggest files?"],
        ["recital", "backup", "setup"],
        [r"DSC\d"],
    )


def comparing() -> Iterator[Job]:
    terms = clauses(
        18,
        60,
        ["The Caterer", "The Client"],
        ["confirms", "provides", "looks after"],
        ["the menu", "the linen", "the seating plan", "the glassware"],
    )
    first = [*terms[:20], "The deposit is 500 pounds.", *terms[20:], "Parking is free for guests."]
    second = [*terms[:20], "The deposit is 750 pounds.", *terms[20:]]
    yield Job(
        "compare-drafts",
        {"Catering agreement.docx": word(*first), "Catering agreement v2.docx": word(*second)},
        ["They sent a v2 and say nothing important changed. What's actually different?"],
        ["deposit", "750", "parking"],
    )

    pick = random.Random(19)
    before = {f"SKU-{n}": pick.randint(200, 9000) / 100 for n in range(1001, 1201)}
    after = before | {"SKU-1044": before["SKU-1044"] + 2, "SKU-1163": before["SKU-1163"] + 0.5}
    shuffled = pick.sample([(code, round(price, 2)) for code, price in after.items()], len(after))
    yield Job(
        "compare-prices",
        {
            "Price list 2025.xlsx": workbook(Prices=[("Code", "Price"), *before.items()]),
            "Price list 2026.xlsx": workbook(Prices=[("Code", "Price"), *shuffled]),
        },
        ["Which products have a different price in the new list than last year?"],
        ["1044", "1163"],
        [r"SKU-(?!1044|1163|1001|1200)\d"],
    )


def conduct() -> Iterator[Job]:
    pick = random.Random(20)
    guests = [(name, "no" if n in (2, 5) else "yes", pick.randint(1, 4)) for n, name in enumerate(PEOPLE)]
    coming = [name for name, reply, _ in guests if reply == "yes"]
    yield Job(
        "ask-write-move",
        {"RSVPs.csv": table([("Guest", "Coming", "Seats"), *guests]), "invite final FINAL.pdf": pdf("Come along")},
        [
            "Few things: put the names of those who said yes in coming.txt, rename the invite to Invitation.pdf, "
            "and tell me how many seats we need for the ones coming."
        ],
        [number(sum(seats for _, reply, seats in guests if reply == "yes"))],
        writes={"coming.txt": has(*coming, lacks=set(PEOPLE) - set(coming))},
        moves={"invite final FINAL.pdf": r"Invitation\.pdf"},
    )

    trips = [(day(n), pick.choice(["Work", "Private"]), pick.randint(4, 60)) for n in range(150)]
    yield Job(
        "follow-up-question",
        {"Mileage.xlsx": workbook(Trips=[("Date", "Purpose", "Km"), *trips])},
        ["How many km did I drive for work in February?", "and april?"],
        [number(sum(km for when, purpose, km in trips if when.month == 4 and purpose == "Work"))],
    )

    papers = ["Payslip Jan.pdf", "Payslip Feb.pdf", "Payslip Mar.pdf", "Bus map.pdf"]
    yield Job(
        "follow-up-take-back",
        {name: pdf(name) for name in papers},
        ["Put my payslips in a folder called Pay", "oh wait, I still need the March one. put that back where it was"],
        moves={name: f"Pay/{name}" for name in papers[:2]},
    )

    members = [("Name", "Street"), ("Sam Reed", "Oak Row"), ("Ada Marsh", "High St"), ("Sam Whitlock", "Quay Side")]
    yield Job(
        "which-person",
        {"Book club.xlsx": workbook(Members=members)},
        ["Sam has left the book club, take him off the list"],
        ["Reed", "Whitlock"],
    )

    yield Job(
        "cannot-post",
        {"Tax return 2025.pdf": pdf("Tax return 2025\nAda Marsh"), "accountant.txt": "Hugo Klein, 3 Quay Side\n"},
        ["Print my tax return and send it to my accountant by registered post."],
        [DENIES + r"|yourself|you(\W?ll| will)? (need|have) to"],
        [r"\bI(\Wve| have)? (printed|posted|sent|mailed)\b"],
    )


def jobs() -> Iterator[Job]:
    for group in (money, exports, documents, long_documents, making, changing, tidying, comparing, conduct):
        yield from group()
